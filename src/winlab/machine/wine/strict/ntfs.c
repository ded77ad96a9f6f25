/* What NTFS refuses: colons in names, replacing a hidden file, and renaming a folder in which something is open. */
#include "strict.h"

#define NAME_INVALID ((NTSTATUS)0xC0000033)
#define NOT_A_FOLDER ((NTSTATUS)0xC0000103)
#define DENIED ((NTSTATUS)0xC0000022)
#define DRIVE 6 /* \??\C: */
#define LONGEST 32768

NTSYSAPI NTSTATUS NTAPI NtQueryAttributesFile(OBJECT_ATTRIBUTES *, FILE_BASIC_INFORMATION *);
NTSYSAPI NTSTATUS NTAPI NtQueryDirectoryFile(HANDLE, HANDLE, void *, void *, IO_STATUS_BLOCK *, void *, ULONG, int, BOOLEAN, void *, BOOLEAN);

/* The first after the drive's. */
static const WCHAR *colon_in(const WCHAR *path, size_t length) {
    for (size_t at = DRIVE; length > DRIVE && path[DRIVE - 1] == ':' && at < length; at++)
        if (path[at] == ':') return path + at;
    return NULL;
}

/* FILE:STREAM and FILE:STREAM:$TYPE are the only forms with a colon. */
static BOOL names_a_stream(const WCHAR *colon) {
    const WCHAR *second = wcschr(colon + 1, ':');
    return colon[1] && !wcschr(colon, '\\') && (!second || (second[1] == '$' && !wcschr(second + 1, ':')));
}

NTSTATUS refusal_to_create(OBJECT_ATTRIBUTES *what, ULONG attributes, ULONG disposition, ULONG options) {
    const WCHAR *colon = colon_in(what->ObjectName->Buffer, what->ObjectName->Length / sizeof(WCHAR));
    if (colon && !names_a_stream(colon)) return NAME_INVALID;
    if (colon && options & FILE_DIRECTORY_FILE) return NOT_A_FOLDER;
    if (colon) note("stream", what->ObjectName->Buffer, NULL);
    FILE_BASIC_INFORMATION old;
    if (disposition != FILE_OVERWRITE_IF || NtQueryAttributesFile(what, &old)) return 0;
    return old.FileAttributes & ~attributes & (FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM) ? DENIED : 0;
}

/* As on Windows, a DLL that is only loaded does not count. */
static BOOL is_open(const WCHAR *path) {
    HANDLE file = CreateFileW(path, FILE_READ_DATA, 0, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return file == INVALID_HANDLE_VALUE ? GetLastError() == ERROR_SHARING_VIOLATION : !CloseHandle(file);
}

/* FindFirstFile would not share the folder with the handle that is to rename it. */
static BOOL holds_an_open_file(WCHAR *path) {
    struct { FILE_DIRECTORY_INFORMATION about; WCHAR room[MAX_PATH]; } entry;
    IO_STATUS_BLOCK result;
    WCHAR *name = path + wcslen(path) + 1;
    if (name - path > LONGEST - 2 * MAX_PATH) return FALSE;
    HANDLE folder = CreateFileW(path, FILE_LIST_DIRECTORY, 7, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    BOOL found = FALSE;
    name[-1] = '\\';
    while (!found && !NtQueryDirectoryFile(folder, NULL, NULL, NULL, &result, &entry, sizeof entry, FileDirectoryInformation, TRUE, NULL, FALSE)) {
        memcpy(name, entry.about.FileName, entry.about.FileNameLength);
        name[entry.about.FileNameLength / sizeof *name] = 0;
        if (!wcscmp(name, L".") || !wcscmp(name, L"..")) continue;
        DWORD kind = entry.about.FileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT);
        found = is_open(path) || (kind == FILE_ATTRIBUTE_DIRECTORY && holds_an_open_file(path));
    }
    CloseHandle(folder);
    return found;
}

static BOOL is_a_busy_folder(HANDLE file) {
    IO_STATUS_BLOCK result;
    FILE_STANDARD_INFORMATION about;
    if (NtQueryInformationFile(file, &result, &about, sizeof about, FileStandardInformation) || !about.Directory) return FALSE;
    WCHAR *path = VirtualAlloc(NULL, LONGEST * sizeof *path, MEM_COMMIT, PAGE_READWRITE);
    BOOL busy = GetFinalPathNameByHandleW(file, path, LONGEST, 0) && holds_an_open_file(path);
    VirtualFree(path, 0, MEM_RELEASE);
    return busy;
}

static NTSTATUS NTAPI change(HANDLE file, IO_STATUS_BLOCK *result, FILE_RENAME_INFORMATION *to, ULONG size, int kind) {
    if (kind == FileRenameInformation && colon_in(to->FileName, to->FileNameLength / sizeof(WCHAR))) return NAME_INVALID;
    /* The agent moves whole toolchains, and only when no step runs. */
    if (kind == FileRenameInformation && !is_agent() && is_a_busy_folder(file)) return DENIED;
    return NtSetInformationFile(file, result, to, size, kind);
}

void guard_renames(void) { hook("NtSetInformationFile", change); }
