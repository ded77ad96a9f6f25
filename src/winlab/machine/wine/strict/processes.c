/* Which processes start, and the exit code of one that is killed from Linux, to which Wine gives 0. */
#include "strict.h"

#define NOT_A_PROGRAM ((NTSTATUS)0xC000012F)
#define NOT_SUPPORTED ((NTSTATUS)0xC00000BB)
#define KILLED 0x40010004 /* DBG_TERMINATE_PROCESS, which Windows gives to those that it ends at shutdown */
#define LONGEST_LINE 32766
#define CONSOLE 0x50 /* as a type of device */
#define LIST_SIZE (1 << 22)
#define IDS (1 << 20)

NTSYSAPI NTSTATUS NTAPI NtCreateUserProcess(HANDLE *, HANDLE *, ACCESS_MASK, ACCESS_MASK, void *, void *, ULONG, ULONG,
                                            RTL_USER_PROCESS_PARAMETERS *, void *, void *);
NTSYSAPI NTSTATUS NTAPI RtlCreateProcessParametersEx(void *, void *, void *, void *, void *, void *, void *, void *,
                                                     void *, void *, ULONG);
NTSYSAPI ULONG NTAPI RtlDosSearchPath_U(const WCHAR *, const WCHAR *, const WCHAR *, ULONG, WCHAR *, WCHAR **);
NTSYSAPI NTSTATUS NTAPI NtOpenProcess(HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *, CLIENT_ID *);
NTSYSAPI NTSTATUS NTAPI NtTerminateProcess(HANDLE, NTSTATUS);
NTSYSAPI NTSTATUS NTAPI NtQueryInformationJobObject(HANDLE, JOBOBJECTINFOCLASS, void *, ULONG, ULONG *);
NTSYSAPI NTSTATUS NTAPI NtTerminateJobObject(HANDLE, NTSTATUS);

static BOOL ends_trees;
static DWORD opened; /* the last process, since taskkill's handle may not be asked for its id */
static DWORD overlong; /* of each thread: whether the last command line was, which Wine would cut */

/* Shared by all processes. For each id: it has started, and neither it nor another program has ended it. */
static volatile BYTE *unfinished;

static void mark(ULONG_PTR id, BOOL value) {
    if (unfinished && id) unfinished[id / 4 % IDS] = value;
}

static NTSTATUS NTAPI prepare(void *parameters, void *program, void *search, void *folder, UNICODE_STRING *line,
                              void *variables, void *title, void *desktop, void *shell, void *runtime, ULONG flags) {
    TlsSetValue(overlong, (void *)(ULONG_PTR)(line && line->Buffer && wcslen(line->Buffer) > LONGEST_LINE));
    return RtlCreateProcessParametersEx(parameters, program, search, folder, line, variables, title, desktop, shell,
                                        runtime, flags);
}

/* What a program needs of Windows that this Wine lacks. Wine would start it, and it would die without a word. */
static const char *lacking(IMAGE_NT_HEADERS32 *headers) {
    BOOL is_32_bit = headers->FileHeader.Machine == IMAGE_FILE_MACHINE_I386;
    IMAGE_DATA_DIRECTORY *directories =
        is_32_bit ? headers->OptionalHeader.DataDirectory : ((IMAGE_NT_HEADERS64 *)headers)->OptionalHeader.DataDirectory;
    if (directories[IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR].VirtualAddress) return "dotnet";
    return is_32_bit && GetFileAttributesW(L"C:\\windows\\syswow64\\kernel32.dll") == INVALID_FILE_ATTRIBUTES ? "x86" : NULL;
}

/* Wine would hand a file that is no Windows program to Linux to run. */
static NTSTATUS refusal(const WCHAR *program) {
    BYTE start[1024];
    DWORD count = 0;
    HANDLE file = CreateFileW(program, GENERIC_READ, 7, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) return _wcsnicmp(program + 3, L"\\unix\\", 6) ? 0 : NOT_A_PROGRAM;
    ReadFile(file, start, sizeof start, &count, NULL);
    CloseHandle(file);
    if (count >= 2 && memcmp(start, "MZ", 2)) return NOT_A_PROGRAM;
    if (count < sizeof start || (DWORD)((IMAGE_DOS_HEADER *)start)->e_lfanew > sizeof start - sizeof(IMAGE_NT_HEADERS64)) return 0;
    const char *limit = headers_of(start)->Signature == IMAGE_NT_SIGNATURE ? lacking((void *)headers_of(start)) : NULL;
    if (limit) note(limit, program, NULL);
    return limit ? NOT_SUPPORTED : 0;
}

static NTSTATUS NTAPI create(HANDLE *process, HANDLE *thread, ACCESS_MASK process_access, ACCESS_MASK thread_access,
                             void *process_attributes, void *thread_attributes, ULONG process_flags, ULONG thread_flags,
                             RTL_USER_PROCESS_PARAMETERS *parameters, void *about, void *attributes) {
    if (TlsGetValue(overlong)) return NAME_TOO_LONG;
    NTSTATUS status = refusal(parameters->ImagePathName.Buffer);
    if (status) return status;
    status = NtCreateUserProcess(process, thread, process_access, thread_access, process_attributes, thread_attributes,
                                 process_flags, thread_flags, parameters, about, attributes);
    if (!status) mark(GetProcessId(*process), TRUE);
    return status;
}

/* Wine's taskkill refuses /T, so that is taken off its line and done here. */
static void take_over_trees(void) {
    for (WCHAR *at = GetCommandLineW(); (at = wcschr(at, ' ')); at++)
        if ((at[1] == '/' || at[1] == '-') && (at[2] | 32) == 't' && at[3] <= ' ') at[1] = at[2] = ' ', ends_trees = TRUE;
}

static void end_children(DWORD parent, NTSTATUS code) {
    SYSTEM_PROCESS_INFORMATION *all = VirtualAlloc(NULL, LIST_SIZE, MEM_COMMIT, PAGE_READWRITE), *each = all;
    for (BOOL more = !NtQuerySystemInformation(SystemProcessInformation, all, LIST_SIZE, NULL); more;) {
        DWORD id = (ULONG_PTR)each->UniqueProcessId;
        BOOL is_child = (ULONG_PTR)each->InheritedFromUniqueProcessId == parent && id != GetCurrentProcessId();
        HANDLE child = is_child ? OpenProcess(PROCESS_TERMINATE, FALSE, id) : NULL;
        if (child && !NtTerminateProcess(child, code)) end_children(id, code);
        more = each->NextEntryOffset;
        each = AT(each, each->NextEntryOffset);
    }
    VirtualFree(all, 0, MEM_RELEASE);
}

static NTSTATUS NTAPI end(HANDLE process, NTSTATUS code) {
    if (process && process != GetCurrentProcess() && ends_trees) end_children(opened, code);
    PROCESS_BASIC_INFORMATION basics;
    if (!code && !NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL)) {
        if (basics.ExitStatus == STILL_ACTIVE) mark(basics.UniqueProcessId, FALSE);
    }
    return NtTerminateProcess(process, code);
}

static NTSTATUS NTAPI open(HANDLE *process, ACCESS_MASK access, OBJECT_ATTRIBUTES *how, CLIENT_ID *which) {
    opened = (ULONG_PTR)which->UniqueProcess;
    return NtOpenProcess(process, access, how, which);
}

static NTSTATUS NTAPI end_job(HANDLE job, NTSTATUS code) {
    struct { DWORD assigned, listed; ULONG_PTR ids[400]; } members = {0};
    if (!code) NtQueryInformationJobObject(job, JobObjectBasicProcessIdList, &members, sizeof members, NULL);
    for (DWORD i = 0; i < members.listed; i++) mark(members.ids[i], FALSE);
    return NtTerminateJobObject(job, code);
}

static NTSTATUS NTAPI query(HANDLE process, PROCESSINFOCLASS kind, void *answer, ULONG size, ULONG *used) {
    NTSTATUS status = NtQueryInformationProcess(process, kind, answer, size, used);
    PROCESS_BASIC_INFORMATION *basics = answer;
    if (!status && kind == ProcessBasicInformation && !basics->ExitStatus && unfinished &&
        unfinished[basics->UniqueProcessId / 4 % IDS])
        basics->ExitStatus = KILLED;
    return status;
}

static NTSTATUS NTAPI control(HANDLE file, HANDLE event, PIO_APC_ROUTINE routine, void *context, IO_STATUS_BLOCK *result,
                              ULONG code, DWORD *in, ULONG in_size, void *out, ULONG out_size) {
    NTSTATUS status = NtDeviceIoControlFile(file, event, routine, context, result, code, in, in_size, out, out_size);
    /* Wine's request is the event and the group. */
    if (status < 0 && code >> 16 == CONSOLE && in_size == 8 && *in == CTRL_BREAK_EVENT) note("ctrl-break", NULL, NULL);
    return status;
}

/* The error of a program that is not found does not name it. */
static ULONG NTAPI search(const WCHAR *folders, const WCHAR *name, const WCHAR *ending, ULONG size, WCHAR *found, WCHAR **part) {
    ULONG length = RtlDosSearchPath_U(folders, name, ending, size, found, part);
    if (!length && ending && !_wcsicmp(ending, L".exe")) note("absent", name, NULL);
    return length;
}

void exit_cleanly(void) { mark(GetCurrentProcessId(), FALSE); }

void watch_processes(void) {
    HANDLE table = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, IDS, L"Global\\winlab-unfinished");
    unfinished = MapViewOfFile(table, FILE_MAP_WRITE, 0, 0, 0);
    overlong = TlsAlloc();
    if (GetModuleHandleW(L"taskkill.exe")) take_over_trees();
    hook("RtlCreateProcessParametersEx", prepare);
    hook("NtCreateUserProcess", create);
    hook("NtOpenProcess", open);
    hook("NtTerminateProcess", end);
    hook("NtTerminateJobObject", end_job);
    hook("NtQueryInformationProcess", query);
    hook("NtDeviceIoControlFile", control);
    hook("RtlDosSearchPath_U", search);
}
