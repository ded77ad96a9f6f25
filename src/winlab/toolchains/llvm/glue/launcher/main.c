/* Finds the toolset's folder, chooses the tool by the program's name, and starts LLVM. */
#include "launcher.h"

#define LONGEST 32000 /* of a path and a command line */

wchar_t root[LONGEST];
static wchar_t *name;

void say(Bytes errors) {
    DWORD written;
    if (errors.size) WriteFile(GetStdHandle(STD_ERROR_HANDLE), errors.at, errors.size, &written, NULL);
}

void fail(int code, const wchar_t *message) {
    fprintf(stderr, "%s\n", utf8(message));
    exit(code);
}

/* limits.py knows these words. */
void lack(const wchar_t *what) { fail(2, format(L"%ls: error: the llvm toolsets have no %ls", name, what)); }

/* With `errors`, what the program writes to standard error is kept there and not shown. */
DWORD run(const wchar_t *program, Words arguments, Bytes *errors) {
    STARTUPINFOW start = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION child;
    HANDLE pipe = NULL;
    DWORD code = 1;
    start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    if (errors) {
        CreatePipe(&pipe, &start.hStdError, NULL, 1 << 16);
        SetHandleInformation(start.hStdError, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    wchar_t *command = format(L"\"%ls\\%ls\"%ls", root, program, join(arguments));
    if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child))
        fail(1, format(L"error: could not start %ls: Windows error %lu", program, GetLastError()));
    if (errors) {
        CloseHandle(start.hStdError);
        *errors = read_all(pipe);
    }
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    return code;
}

DWORD run_llvm(const wchar_t *tool, Words arguments, Bytes *errors) {
    Words all = split(tool);
    wchar_t *line = join(arguments), *file = NULL;
    if (wcslen(line) + wcslen(root) < LONGEST) {
        add_all(&all, arguments);
    } else {
        char *bytes = utf8(line);
        write_file(file = temporary_file(), bytes, strlen(bytes));
        add(&all, format(L"@%ls", file));
    }
    DWORD code = run(L"zig.exe", all, errors);
    if (file) DeleteFileW(file);
    return code;
}

static void put_first(const wchar_t *variable, const wchar_t *folder) {
    const wchar_t *old = _wgetenv(variable);
    _wputenv_s(variable, format(L"%ls\\%ls;%ls", root, folder, old ? old : L""));
}

int wmain(int count, wchar_t **arguments) {
    GetModuleFileNameW(NULL, root, LONGEST);
    name = wcsrchr(root, L'\\');
    *name++ = 0;
    *wcsrchr(root, L'\\') = 0;
    *wcsrchr(name, L'.') = 0;
    if (!_wgetenv(L"LIB")) put_first(L"LIB", L"lib");
    if (!_wgetenv(L"INCLUDE")) put_first(L"INCLUDE", L"include\\sdk");
    put_first(L"PATH", L"bin");
    /* Given this, LLVM does not search the machine for a Visual Studio to mix in. */
    SetEnvironmentVariableW(L"VCToolsInstallDir", root);

    Words given = {arguments + 1, count - 1};
    if (is_among(name, L"cl clang-cl", 1)) return cl(given, !_wcsicmp(name, L"cl"));
    if (is_among(name, L"link lld-link", 1)) return link(given);
    if (is_among(name, L"rc", 1)) return rc(given);
    if (is_among(name, L"mt", 1)) return mt(given);
    return lib(given);
}
