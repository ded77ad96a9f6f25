/* Small programs that start another. They have no C runtime. After a change, run `python -m scripts.build_wine_programs`. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

/* The command line after this program's name. */
static WCHAR *arguments(void) {
    WCHAR *line = GetCommandLineW();
    for (BOOL quoted = FALSE; *line && (quoted || (*line != L' ' && *line != L'\t')); line++) quoted ^= *line == L'"';
    return line + wcsspn(line, L" \t");
}

/* The child gets this program's pipes and its other handles. NULL if it cannot start. */
static HANDLE launch(WCHAR *command, DWORD flags) {
    STARTUPINFOW startup;
    PROCESS_INFORMATION child;
    GetStartupInfoW(&startup);
    startup.dwFlags |= STARTF_USESTDHANDLES;
    startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    startup.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    return CreateProcessW(NULL, command, NULL, NULL, TRUE, flags, NULL, NULL, &startup, &child) ? child.hProcess : NULL;
}

static void end(DWORD code) { TerminateProcess(GetCurrentProcess(), code); }

static void end_with(HANDLE process) {
    DWORD code = 1;
    if (process && WaitForSingleObject(process, INFINITE) == WAIT_OBJECT_0) GetExitCodeProcess(process, &code);
    end(code);
}
