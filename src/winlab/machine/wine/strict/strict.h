/* strict.dll makes Wine refuse what Windows refuses. The prefix's kernel32.dll loads it into every process,
   and strict32.dll into those of 32 bits. It has no C runtime. After a change, run `python -m scripts.build_wine_programs`. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#include <winternl.h>

#define ENTRYPOINT_NOT_FOUND ((NTSTATUS)0xC0000139)
#define NAME_TOO_LONG ((NTSTATUS)0xC0000106)

/* Has kernelbase and kernel32 call `ours` where they call that function of ntdll. */
void hook(const char *name, void *ours);

/* Adds a line to what the controller reads after a step. Either text may be NULL. */
void note(const char *kind, const WCHAR *path, const char *name);

#define AT(module, address) ((void *)((char *)(module) + (address)))
IMAGE_NT_HEADERS *headers_of(void *module);
void *directory_of(void *module, int number); /* NULL if it has none */

void limit_paths(void);
void limit_imports(void);
void enforce_locks(void);
NTSTATUS refusal_to_create(OBJECT_ATTRIBUTES *what, ULONG attributes, ULONG disposition, ULONG options);
void guard_renames(void);
BOOL is_agent(void);
void remember_volume(void);
void watch_processes(void);
void exit_cleanly(void);
void list_working_sets(void);
void *with_working_set(void *function); /* ours, if it is the one that Wine lacks this in */

int _snprintf(char *, size_t, const char *, ...);
