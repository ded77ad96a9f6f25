/* The cmd.exe that starts winlab's interpreter. Two lines are so common that it runs them itself, to save
   starting it: Python's question for the version of Windows, and the form in which CMake links. */
#include "launcher.h"

#define BEFORE_A_LINK L"/C \"cd . && "
#define AFTER_A_LINK L" && cd .\""
#define LONGEST 8000 /* the interpreter judges lines near cmd's limit */
#define SIZE(text) (sizeof text / sizeof *text - 1)

NTSYSAPI LONG NTAPI RtlGetVersion(OSVERSIONINFOW *);
int sprintf(char *, const char *, ...);

WCHAR interpreter[512] = L"<interpreter>"; /* cmd.py writes its command here */
static WCHAR command[SIZE(interpreter) + 32768];

static void print_version(void) {
    static OSVERSIONINFOW windows = {sizeof windows};
    char text[80];
    DWORD written;
    RtlGetVersion(&windows);
    int size = sprintf(text, "\r\nMicrosoft Windows [Version %lu.%lu.%lu]\r\n", windows.dwMajorVersion,
                       windows.dwMinorVersion, windows.dwBuildNumber);
    end(!WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), text, size, &written, NULL));
}

/* Whether it is the full path of a program and its arguments, with nothing that means anything to cmd. */
static BOOL is_plain(const WCHAR *line) {
    size_t name = wcscspn(line, L" \"");
    return name > 7 && line[1] == L':' && !_wcsnicmp(line + name - 4, L".exe ", 5) && !wcspbrk(line, L"%!^&|<>()\r\n");
}

static void try_as_a_link(const WCHAR *line) {
    size_t size = wcslen(line), around = SIZE(BEFORE_A_LINK) + SIZE(AFTER_A_LINK);
    if (size <= around || size > LONGEST || wcsncmp(line, BEFORE_A_LINK, SIZE(BEFORE_A_LINK))) return;
    if (wcscmp(line + size - SIZE(AFTER_A_LINK), AFTER_A_LINK)) return;
    wcsncpy(command, line + SIZE(BEFORE_A_LINK), size - around);
    HANDLE process = is_plain(command) ? launch(command, 0) : NULL;
    if (process) end_with(process);
}

static BOOL WINAPI leave_to_the_child(DWORD event) { return TRUE; }

void start(void) {
    const WCHAR *line = arguments();
    if (!_wcsicmp(line, L"/c ver") || !_wcsicmp(line, L"/c \"ver\"")) print_version();
    SetConsoleCtrlHandler(leave_to_the_child, TRUE);
    try_as_a_link(line);

    /* Whoever ends this process ends the interpreter, but as on Windows not what that has started. */
    static JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK};
    HANDLE job = CreateJobObjectW(NULL, NULL), process = launch(wcscat(wcscpy(command, interpreter), line), 0);
    SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job, process);
    SetCurrentDirectoryW(L"C:\\"); /* or the script could not remove its first folder */
    end_with(process);
}
