/* A process's own working set, by which tests look for leaks. Wine tells of single pages, but gives no list. */
#include "strict.h"

#define WORKING_SET 1
#define ABOUT_PAGES 4
#define UNKNOWN_KIND ((NTSTATUS)0xC0000003)
#define TOO_SMALL ((NTSTATUS)0xC0000004)
#define PAGE 4096
#define AT_ONCE 128

NTSYSAPI NTSTATUS NTAPI NtQueryVirtualMemory(HANDLE, void *, int, void *, SIZE_T, SIZE_T *);

static void *wines;

/* From a PSAPI_WORKING_SET_EX_BLOCK, the flags of a PSAPI_WORKING_SET_BLOCK: protection, sharers, shared. */
static ULONG_PTR flags_of(ULONG_PTR about) {
    static const BYTE protections[] = {0, 1, 4, 5, 2, 3, 6, 7};
    return protections[__builtin_ctz(about >> 4 | 256) % 8] | (about >> 1 & 7) << 5 | (about >> 15 & 1) << 8;
}

static NTSTATUS NTAPI query(HANDLE process, void *address, int kind, ULONG_PTR *list, SIZE_T size, SIZE_T *used) {
    NTSTATUS status = NtQueryVirtualMemory(process, address, kind, list, size, used);
    if (kind != WORKING_SET || status != UNKNOWN_KIND || GetProcessId(process) != GetCurrentProcessId()) return status;
    SIZE_T count = 0, room = size / sizeof *list;
    MEMORY_BASIC_INFORMATION region;
    for (ULONG_PTR at = 0, end; VirtualQuery((void *)at, &region, sizeof region); at = end) {
        for (end = at + region.RegionSize; region.State == MEM_COMMIT && at < end;) {
            ULONG_PTR pages[AT_ONCE][2], asked = 0;
            for (; asked < AT_ONCE && at < end; at += PAGE) pages[asked++][0] = at;
            status = NtQueryVirtualMemory(GetCurrentProcess(), NULL, ABOUT_PAGES, pages, asked * sizeof *pages, NULL);
            if (status) return status;
            for (ULONG_PTR i = 0; i < asked; i++)
                if (pages[i][1] & 1 && ++count < room) list[count] = pages[i][0] | flags_of(pages[i][1]);
        }
    }
    if (room) list[0] = count;
    if (used) *used = (count + 1) * sizeof *list;
    return count < room ? 0 : TOO_SMALL;
}

void *with_working_set(void *function) { return function == wines ? (void *)query : function; }

void list_working_sets(void) {
    wines = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "NtQueryVirtualMemory");
    hook("NtQueryVirtualMemory", query);
}
