/* Wine makes up any function that a binary imports and its DLL lacks. Windows loads no such binary. */
#include "strict.h"

#define DLL_NOT_FOUND ((NTSTATUS)0xC0000135)
#define PROCEDURE_NOT_FOUND ((NTSTATUS)0xC000007A)

NTSYSAPI NTSTATUS NTAPI LdrLoadDll(const WCHAR *, void *, UNICODE_STRING *, void **);
NTSYSAPI NTSTATUS NTAPI LdrUnloadDll(void *);
NTSYSAPI NTSTATUS NTAPI LdrGetProcedureAddress(void *, ANSI_STRING *, ULONG, void **);
NTSYSAPI NTSTATUS NTAPI LdrFindEntryForAddress(const void *, LDR_DATA_TABLE_ENTRY **);
NTSYSAPI NTSTATUS NTAPI LdrLockLoaderLock(ULONG, ULONG *, ULONG_PTR *);
NTSYSAPI NTSTATUS NTAPI LdrUnlockLoaderLock(ULONG, ULONG_PTR);
NTSYSAPI NTSTATUS NTAPI NtTerminateProcess(HANDLE, NTSTATUS);

static BOOL is_wines(void *module) { return !memcmp(AT(module, sizeof(IMAGE_DOS_HEADER)), "Wine ", 5); }

static BOOL is_only_wines(const char *function) { return !strncmp(function, "wine_", 5) || !strncmp(function, "__wine_", 7); }

/* Whether a step's own code has called the loader, and not one of Wine's DLLs or winlab's agent. */
static BOOL step_asks(void) {
    void *frames[12];
    LDR_DATA_TABLE_ENTRY *entry;
    for (int i = 0, count = RtlCaptureStackBackTrace(0, 12, frames, NULL); i < count; i++) {
        if (LdrFindEntryForAddress(frames[i], &entry)) return FALSE;
        const WCHAR *name = wcsrchr(entry->FullDllName.Buffer, '\\') + 1;
        if (!_wcsnicmp(name, L"kernel", 6) || !_wcsicmp(name, L"winlab-strict.dll")) continue;
        return !is_wines(entry->DllBase) && !GetModuleHandleW(L"winlab-agent.exe");
    }
    return FALSE;
}

static BOOL is_within(void *module, void *address) {
    return (ULONG_PTR)((char *)address - (char *)module) < headers_of(module)->OptionalHeader.SizeOfImage;
}

/* By `name`, or else by `ordinal`. It may be forwarded to a function that only Wine lacks. */
static BOOL exports(void *module, const char *name, DWORD ordinal) {
    IMAGE_EXPORT_DIRECTORY *table = directory_of(module, IMAGE_DIRECTORY_ENTRY_EXPORT);
    if (!table) return FALSE;
    DWORD *names = AT(module, table->AddressOfNames), *addresses = AT(module, table->AddressOfFunctions);
    if (!name) return ordinal - table->Base < table->NumberOfFunctions && addresses[ordinal - table->Base];
    for (DWORD i = 0; i < table->NumberOfNames; i++)
        if (!strcmp(AT(module, names[i]), name)) return TRUE;
    return FALSE;
}

static BOOL finds_all(LDR_DATA_TABLE_ENTRY *importer, IMAGE_IMPORT_DESCRIPTOR *library) {
    void *module = importer->DllBase, **found = AT(module, library->FirstThunk);
    ULONG_PTR *wanted = AT(module, library->OriginalFirstThunk);
    char *library_name = AT(module, library->Name), both[300];
    void *exporter = GetModuleHandleA(library_name);
    LDR_DATA_TABLE_ENTRY *other;
    for (; library->OriginalFirstThunk && *wanted; wanted++, found++) {
        char *name = IMAGE_SNAP_BY_ORDINAL(*wanted) ? NULL : AT(module, *wanted + sizeof(WORD));
        BOOL of_wine = !exporter || is_wines(exporter);
        if (of_wine && (!_strnicmp(library_name, "wine", 4) || (name && is_only_wines(name)))) return FALSE;
        if ((exporter && is_within(exporter, *found)) || !LdrFindEntryForAddress(*found, &other)) continue;
        if (!of_wine && !exports(exporter, name, IMAGE_ORDINAL(*wanted))) return FALSE;
        if (of_wine) { /* only the controller can tell whether Windows has it */
            if (name) _snprintf(both, sizeof both, "%.90s!%.200s", library_name, name);
            else _snprintf(both, sizeof both, "%.90s!#%d", library_name, (int)IMAGE_ORDINAL(*wanted));
            note("import", importer->FullDllName.Buffer, both);
        }
    }
    return TRUE;
}

/* The head of the list of modules in the order of loading, which winternl.h leaves unnamed. */
static LIST_ENTRY *modules(void) { return &NtCurrentTeb()->ProcessEnvironmentBlock->Ldr->InMemoryOrderModuleList - 1; }

static BOOL would_load(int skipped) {
    for (LIST_ENTRY *link = modules()->Flink; link != modules(); link = link->Flink) {
        LDR_DATA_TABLE_ENTRY *entry = (LDR_DATA_TABLE_ENTRY *)link;
        if (skipped-- > 0 || is_wines(entry->DllBase)) continue;
        IMAGE_IMPORT_DESCRIPTOR *library = directory_of(entry->DllBase, IMAGE_DIRECTORY_ENTRY_IMPORT);
        for (; library && library->Name && library->FirstThunk; library++)
            if (!finds_all(entry, library)) return FALSE;
    }
    return TRUE;
}

static NTSTATUS NTAPI load(const WCHAR *search, void *flags, UNICODE_STRING *name, void **module) {
    ULONG_PTR lock;
    int before = 0;
    LdrLockLoaderLock(0, NULL, &lock);
    for (LIST_ENTRY *link = modules()->Flink; link != modules(); link = link->Flink) before++;
    NTSTATUS status = LdrLoadDll(search, flags, name, module);
    DWORD error = GetLastError();
    /* With DONT_RESOLVE_DLL_REFERENCES, in `flags`, Windows looks at no import. */
    if (!status && (ULONG_PTR)flags % 2 == 0 && !would_load(before)) {
        LdrUnloadDll(*module);
        *module = NULL;
        status = ENTRYPOINT_NOT_FOUND;
    }
    LDR_DATA_TABLE_ENTRY *loaded;
    if (!status && !LdrFindEntryForAddress(*module, &loaded) && is_wines(*module) &&
        !_wcsnicmp(wcsrchr(loaded->FullDllName.Buffer, '\\'), L"\\wine", 5) && step_asks()) {
        LdrUnloadDll(*module);
        *module = NULL;
        status = DLL_NOT_FOUND;
    }
    SetLastError(error);
    LdrUnlockLoaderLock(0, lock);
    return status;
}

static NTSTATUS NTAPI look_up(void *module, ANSI_STRING *name, ULONG ordinal, void **function) {
    LDR_DATA_TABLE_ENTRY *entry;
    if (name && is_only_wines(name->Buffer) && is_wines(module) && step_asks()) return PROCEDURE_NOT_FOUND;
    NTSTATUS status = LdrGetProcedureAddress(module, name, ordinal, function);
    if (status && name && !LdrFindEntryForAddress(module, &entry) && is_wines(entry->DllBase))
        note("lookup", entry->FullDllName.Buffer, name->Buffer);
    if (!status) *function = with_working_set(*function);
    return status;
}

void limit_imports(void) {
    if (!would_load(0)) NtTerminateProcess(GetCurrentProcess(), ENTRYPOINT_NOT_FOUND);
    hook("LdrLoadDll", load);
    hook("LdrGetProcedureAddress", look_up);
}
