/* Windows' limit on the length of a path, and no way to the files of Linux. */
#include "strict.h"

#include <winioctl.h>

#define PATH_NOT_FOUND ((NTSTATUS)0xC000003A)
#define LONGEST_FILE 259
#define LONGEST_FOLDER 247 /* which leaves room for a name of 8.3 */
#define NT_PREFIX 4        /* \??\ */

NTSYSAPI NTSTATUS NTAPI RtlDosPathNameToNtPathName_U_WithStatus(const WCHAR *, UNICODE_STRING *, WCHAR **, void *);

static DWORD limited; /* of each thread: whether the limit holds for the path that it converted last */

static BOOL machine_allows_long_paths(void) {
    DWORD value = 0, size = sizeof value;
    RegGetValueW(HKEY_LOCAL_MACHINE, L"SYSTEM\\CurrentControlSet\\Control\\FileSystem", L"LongPathsEnabled",
                 RRF_RT_REG_DWORD, NULL, &value, &size);
    return value;
}

static BOOL program_takes_long_paths(void) {
    HRSRC resource = FindResourceW(NULL, MAKEINTRESOURCEW(1), MAKEINTRESOURCEW(24)); /* its manifest */
    if (!resource) return FALSE;
    const char *at = LoadResource(NULL, resource), *end = at + SizeofResource(NULL, resource);
    while (at + 13 < end && memcmp(at, "longPathAware", 13)) at++;
    while (at < end && *at != '>') at++;
    do at++;
    while (at < end && *at <= ' ');
    return at + 4 <= end && !_strnicmp(at, "true", 4);
}

static BOOL is_too_long(const UNICODE_STRING *path, int longest) {
    return TlsGetValue(limited) && path->Length / sizeof(WCHAR) - NT_PREFIX > longest &&
           !(machine_allows_long_paths() && program_takes_long_paths());
}

static NTSTATUS NTAPI convert(const WCHAR *given, UNICODE_STRING *path, WCHAR **name, void *relative) {
    NTSTATUS status = RtlDosPathNameToNtPathName_U_WithStatus(given, path, name, relative);
    if (status) return status;
    DWORD error = GetLastError();
    BOOL verbatim = !_wcsnicmp(given, L"\\\\?\\", 4) || !_wcsnicmp(given, L"\\??\\", 4);
    TlsSetValue(limited, verbatim ? NULL : (void *)TRUE);
    /* wineboot looks at its wine.inf in this way, and would complain. */
    if (!_wcsnicmp(path->Buffer, L"\\??\\unix\\", 9) && !GetModuleHandleW(L"wineboot.exe")) {
        status = PATH_NOT_FOUND;
    } else if (is_too_long(path, LONGEST_FILE)) {
        note("path", path->Buffer + NT_PREFIX, NULL);
        status = PATH_NOT_FOUND;
    }
    if (status) RtlFreeUnicodeString(path);
    SetLastError(error);
    return status;
}

static BOOLEAN NTAPI converts(const WCHAR *given, UNICODE_STRING *path, WCHAR **name, void *relative) {
    return !convert(given, path, name, relative);
}

static NTSTATUS NTAPI create(HANDLE *file, ACCESS_MASK access, OBJECT_ATTRIBUTES *what, IO_STATUS_BLOCK *result,
                             LARGE_INTEGER *size, ULONG attributes, ULONG sharing, ULONG disposition, ULONG options,
                             void *extended, ULONG length) {
    if (disposition == FILE_CREATE && options & FILE_DIRECTORY_FILE &&
        is_too_long(what->ObjectName, LONGEST_FOLDER)) {
        note("path", what->ObjectName->Buffer + NT_PREFIX, NULL);
        return NAME_TOO_LONG;
    }
    NTSTATUS status = refusal_to_create(what, attributes, disposition, options);
    if (status) return status;
    return NtCreateFile(file, access, what, result, size, attributes, sharing, disposition, options, extended,
                        length);
}

static NTSTATUS NTAPI control(HANDLE file, HANDLE event, PIO_APC_ROUTINE routine, void *context,
                              IO_STATUS_BLOCK *result, ULONG code, void *in, ULONG in_size, void *out, ULONG out_size) {
    NTSTATUS status = NtFsControlFile(file, event, routine, context, result, code, in, in_size, out, out_size);
    if (status < 0 && code == FSCTL_SET_REPARSE_POINT) note("junction", NULL, NULL);
    return status;
}

void limit_paths(void) {
    limited = TlsAlloc();
    hook("RtlDosPathNameToNtPathName_U_WithStatus", convert);
    hook("RtlDosPathNameToNtPathName_U", converts);
    hook("NtCreateFile", create);
    hook("NtFsControlFile", control);
}
