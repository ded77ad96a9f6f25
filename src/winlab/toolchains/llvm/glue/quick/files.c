/* Opening, naming and reading files, with few calls of Wine's server. */
#include "quick.h"

#define HANDLES 4096

LONG WINAPI NtQueryInformationFile(HANDLE, ULONG_PTR status[2], void *, ULONG size, int kind);
LONG WINAPI NtReadFile(HANDLE, HANDLE, void *, void *, ULONG_PTR status[2], void *, ULONG size, void *offset, void *);
ULONG WINAPI RtlRandomEx(ULONG *seed);

static int under_wine;
static ULONG seed;
static wchar_t *paths[HANDLES]; /* of the files that are open for reading, by handle */

BOOL DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    if (reason != DLL_PROCESS_ATTACH) return TRUE;
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    seed = now.LowPart ^ GetCurrentProcessId() << 16;
    under_wine = GetFileAttributesW(L"C:\\windows\\system32\\wineboot.exe") != INVALID_FILE_ATTRIBUTES;
    if (under_wine) open_heap();
    return TRUE;
}

static wchar_t **path_of(HANDLE file) { return under_wine && (ULONG_PTR)file / 4 < HANDLES ? paths + (ULONG_PTR)file / 4 : NULL; }

HANDLE QUICK(CreateFileW)(LPCWSTR name, DWORD access, DWORD share, SECURITY_ATTRIBUTES *security, DWORD how, DWORD flags, HANDLE like) {
    HANDLE file = CreateFileW(name, access, share, security, how, flags, like);
    wchar_t **path = path_of(file);
    if (!path) return file;
    DWORD error = GetLastError();
    int plain = how == OPEN_EXISTING && !(access & ~(GENERIC_READ | FILE_READ_ATTRIBUTES));
    free(*path);
    *path = plain ? _wfullpath(NULL, wcsncmp(name, L"\\\\?\\", 4) ? name : name + 4, 0) : NULL;
    if (*path && (*path)[1] != L':') *path = NULL;
    SetLastError(error);
    return file;
}

/* Wine lists every folder on the way, twice for each header. LLVM tells files apart by the NT form of the path. */
DWORD QUICK(GetFinalPathNameByHandleW)(HANDLE file, wchar_t *to, DWORD room, DWORD flags) {
    wchar_t **path = path_of(file);
    if (!path || !*path) return GetFinalPathNameByHandleW(file, to, room, flags);
    DWORD size = 4 + wcslen(*path);
    if (size >= room) return size + 1;
    wcscat(wcscpy(to, L"\\\\?\\"), *path);
    if (to[size - 1] == L'\\' && size > 7) to[--size] = 0;
    if (flags & VOLUME_NAME_NT) LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, to, size, to, size, NULL, NULL, 0);
    return size;
}

/* Wine asks another process for the volume's serial number. */
BOOL QUICK(GetFileInformationByHandle)(HANDLE file, BY_HANDLE_FILE_INFORMATION *to) {
    struct { FILETIME created, read, written, changed; ULONG attributes, padding; } basic;
    struct { ULARGE_INTEGER room, size; ULONG links, flags; } standard;
    ULARGE_INTEGER id;
    ULONG_PTR status[2];
    if (!under_wine || NtQueryInformationFile(file, status, &basic, sizeof basic, 4 /* FileBasicInformation */)
        || NtQueryInformationFile(file, status, &standard, sizeof standard, 5 /* FileStandardInformation */)
        || NtQueryInformationFile(file, status, &id, sizeof id, 6 /* FileInternalInformation */))
        return GetFileInformationByHandle(file, to);
    *to = (BY_HANDLE_FILE_INFORMATION){basic.attributes, basic.created, basic.read, basic.written, 0,
                                       standard.size.HighPart, standard.size.LowPart, standard.links, id.HighPart, id.LowPart};
    return TRUE;
}

/* LLVM gives only an offset in `at`. Wine would report the end of each such read to its server. */
BOOL QUICK(ReadFile)(HANDLE file, void *to, DWORD size, DWORD *count, OVERLAPPED *at) {
    wchar_t **path = path_of(file);
    ULONG_PTR status[2];
    if (!path || !*path || !at || !count || NtReadFile(file, NULL, NULL, NULL, status, to, size, &at->Offset, NULL))
        return ReadFile(file, to, size, count, at);
    *count = status[1];
    return TRUE;
}

/* LLVM loads a provider of cryptography for each letter of a temporary file's name. */
BOOL QUICK(CryptAcquireContextW)(ULONG_PTR *context, LPCWSTR container, LPCWSTR provider, DWORD kind, DWORD flags) { return *context = 1; }
BOOL QUICK(CryptAcquireContextA)(ULONG_PTR *context, LPCSTR container, LPCSTR provider, DWORD kind, DWORD flags) { return *context = 1; }
BOOL QUICK(CryptReleaseContext)(ULONG_PTR context, DWORD flags) { return TRUE; }

BOOL QUICK(CryptGenRandom)(ULONG_PTR context, DWORD size, BYTE *to) {
    while (size--) *to++ = RtlRandomEx(&seed) >> 8;
    return TRUE;
}
