/* The entry point, and what the other files share. */
#include "strict.h"

#define WINE_STUB 0x80000100 /* the exception of a function that Wine only names */

NTSYSAPI void *NTAPI RtlAddVectoredExceptionHandler(ULONG, PVECTORED_EXCEPTION_HANDLER);

IMAGE_NT_HEADERS *headers_of(void *module) { return AT(module, ((IMAGE_DOS_HEADER *)module)->e_lfanew); }

void *directory_of(void *module, int number) {
    IMAGE_OPTIONAL_HEADER *header = &headers_of(module)->OptionalHeader;
    DWORD address = header->DataDirectory[number].VirtualAddress;
    return header->Magic == IMAGE_NT_OPTIONAL_HDR_MAGIC && address ? AT(module, address) : NULL;
}

static void overwrite(void *place, const void *bytes, size_t size) {
    DWORD protection;
    VirtualProtect(place, size, PAGE_EXECUTE_READWRITE, &protection);
    memcpy(place, bytes, size);
    VirtualProtect(place, size, protection, &protection);
}

void hook(const char *name, void *ours) {
    void *wines = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name);
    void *callers[] = {GetModuleHandleW(L"kernelbase.dll"), GetModuleHandleW(L"kernel32.dll")};
    for (int i = 0; i < 2; i++) {
        IMAGE_IMPORT_DESCRIPTOR *library = directory_of(callers[i], IMAGE_DIRECTORY_ENTRY_IMPORT);
        for (; library->Name; library++)
            for (void **slot = AT(callers[i], library->FirstThunk); *slot; slot++)
                if (*slot == wines) overwrite(slot, &ours, sizeof ours);
    }
}

/* Its cmd interpreter acts for a step, and so is not. */
BOOL is_agent(void) { return GetModuleHandleW(L"winlab-agent.exe") && !wcsstr(GetCommandLineW(), L".interpreter"); }

void note(const char *kind, const WCHAR *path, const char *name) {
    DWORD error = GetLastError(), written;
    HANDLE notes = CreateFileW(L"C:\\wl\\notes", FILE_APPEND_DATA, 7, NULL, OPEN_EXISTING, 0, NULL);
    if (notes != INVALID_HANDLE_VALUE) {
        char text[1800] = "", line[2200];
        if (path) WideCharToMultiByte(CP_UTF8, 0, path, min(wcslen(path), 590), text, sizeof text, NULL, NULL);
        int length = _snprintf(line, sizeof line, "%s\t%s\t%.300s\n", kind, text, name ? name : "");
        WriteFile(notes, line, length, &written, NULL);
        CloseHandle(notes);
    }
    SetLastError(error);
}

static LONG NTAPI note_stub(EXCEPTION_POINTERS *exception) {
    EXCEPTION_RECORD *record = exception->ExceptionRecord;
    if (record->ExceptionCode == WINE_STUB && record->NumberParameters == 2) {
        WCHAR library[MAX_PATH] = L"";
        ULONG_PTR function = record->ExceptionInformation[1];
        MultiByteToWideChar(CP_ACP, 0, (char *)record->ExceptionInformation[0], -1, library, MAX_PATH - 1);
        note("stub", library, function >> 16 ? (char *)function : NULL);
    }
    return EXCEPTION_CONTINUE_SEARCH;
}

/* Wine's reports success and makes nothing. This is Windows' answer to a user who lacks the right. */
static BOOLEAN NTAPI refuse_symlink(const WCHAR *link, const WCHAR *target, DWORD flags) {
    note("symlink", link, NULL);
    SetLastError(ERROR_PRIVILEGE_NOT_HELD);
    return FALSE;
}

static void replace(const char *name, void *ours) {
    BYTE jump[] = {sizeof ours == 8 ? 0x48 : 0x90, 0xB8, [2 + sizeof ours] = 0xFF, 0xE0}; /* mov ax, ours; jmp ax */
    memcpy(jump + 2, &ours, sizeof ours);
    overwrite(GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), name), jump, sizeof jump);
}

BOOL WINAPI start(HINSTANCE self, DWORD reason, void *reserved) {
    if (reason == DLL_PROCESS_ATTACH) {
        replace("CreateSymbolicLinkW", refuse_symlink);
        RtlAddVectoredExceptionHandler(FALSE, note_stub);
        limit_paths();
        remember_volume();
        watch_processes();
        list_working_sets();
        limit_imports();
        enforce_locks();
        guard_renames();
    }
    if (reason == DLL_PROCESS_DETACH) exit_cleanly();
    return TRUE;
}
