/* On Windows, bytes that are locked through one handle cannot be read or written through another. Wine's locks
   only keep out other locks. */
#include "strict.h"

#define CONFLICT ((NTSTATUS)0xC0000054)
#define HANDLES 1024
#define FILES (1 << 16)

typedef LARGE_INTEGER Number;
typedef NTSTATUS NTAPI Transfer(HANDLE, HANDLE, void *, void *, IO_STATUS_BLOCK *, void *, ULONG, Number *, ULONG *);
NTSYSAPI Transfer NtReadFile, NtWriteFile;
NTSYSAPI NTSTATUS NTAPI NtLockFile(HANDLE, HANDLE, void *, void *, IO_STATUS_BLOCK *, Number *, Number *, ULONG *, BOOLEAN, BOOLEAN);
NTSYSAPI NTSTATUS NTAPI NtUnlockFile(HANDLE, IO_STATUS_BLOCK *, Number *, Number *, ULONG *);

/* Shared by all processes, so that other files cost no request: the bytes of each file that were ever locked. */
static volatile struct { BOOL any; struct { LONGLONG file, start, end; } of[FILES]; } *locked;

static LONGLONG owned[HANDLES]; /* by handle: the file that this process has locked through it */
#define OWNED(file) owned[(ULONG_PTR)(file) / 4 % HANDLES]

static LONGLONG id_of(HANDLE file) {
    IO_STATUS_BLOCK result;
    LONGLONG id;
    return NtQueryInformationFile(file, &result, &id, sizeof id, FileInternalInformation) ? 0 : id;
}

static NTSTATUS NTAPI lock(HANDLE file, HANDLE event, void *routine, void *context, IO_STATUS_BLOCK *result, Number *start,
                           Number *size, ULONG *key, BOOLEAN at_once, BOOLEAN exclusive) {
    NTSTATUS status = NtLockFile(file, event, routine, context, result, start, size, key, at_once, exclusive);
    LONGLONG id = !status && exclusive && locked ? id_of(file) : 0, end = start->QuadPart + size->QuadPart;
    if (!id) return status;
    __auto_type entry = &locked->of[(WORD)id];
    if (entry->file != id) entry->file = id, entry->start = start->QuadPart, entry->end = 0;
    entry->start = min(entry->start, start->QuadPart);
    entry->end = end < start->QuadPart ? MAXLONGLONG : max(entry->end, end);
    locked->any = TRUE;
    OWNED(file) = id;
    return status;
}

/* Wine grants a shared lock unless another handle has an exclusive one. Giving it up might end the handle's own. */
static BOOL is_barred(HANDLE file, ULONG count, Number *offset) {
    LONGLONG id = locked && locked->any && count ? id_of(file) : 0;
    if (!id || locked->of[(WORD)id].file != id || OWNED(file) == id) return FALSE;
    IO_STATUS_BLOCK result;
    Number start = offset ? *offset : (Number){.QuadPart = -1}, size = {.QuadPart = count};
    if (start.QuadPart < 0 && NtQueryInformationFile(file, &result, &start, sizeof start, FilePositionInformation)) return FALSE;
    if (start.QuadPart >= locked->of[(WORD)id].end || start.QuadPart + count <= locked->of[(WORD)id].start) return FALSE;
    NTSTATUS status = NtLockFile(file, NULL, NULL, NULL, NULL, &start, &size, NULL, TRUE, FALSE);
    if (!status) NtUnlockFile(file, NULL, &start, &size, NULL);
    return status == CONFLICT;
}

#define GUARDED(name, wines) \
    static NTSTATUS NTAPI name(HANDLE file, HANDLE event, void *routine, void *context, IO_STATUS_BLOCK *result, \
                               void *bytes, ULONG count, Number *offset, ULONG *key) { \
        if (is_barred(file, count, offset)) return CONFLICT; \
        return wines(file, event, routine, context, result, bytes, count, offset, key); \
    }
GUARDED(read_bytes, NtReadFile)
GUARDED(write_bytes, NtWriteFile)

void enforce_locks(void) {
    HANDLE table = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, sizeof *locked, L"Global\\winlab-locked");
    locked = MapViewOfFile(table, FILE_MAP_WRITE, 0, 0, 0);
    hook("NtLockFile", lock);
    hook("NtReadFile", read_bytes);
    hook("NtWriteFile", write_bytes);
}
