/* `console.exe COMMAND` runs it with a hidden console, and with the same pipes. A program that Linux starts has none.
   It has no C runtime. After a change, run `python -m scripts.build_wine_programs`. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

void start(void) {
    static STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION child;
    startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    startup.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    WCHAR *command = wcschr(GetCommandLineW(), L' ') + 1;
    DWORD code = 1;
    if (CreateProcessW(NULL, command, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &startup, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
        GetExitCodeProcess(child.hProcess, &code);
    }
    TerminateProcess(GetCurrentProcess(), code);
}
