/* link: what Microsoft's linker takes, in the form that lld-link does. */
#include "launcher.h"

/* These change nothing that a test can see, and lld refuses them or needs a runtime for them. */
#define IGNORED_BY_LINK \
    L"assemblydebug:disable cgthreads:* clrsupportlasterror* clrthreadattribute:* clrunmanagedcodecheck* d2* delaysign:no " \
    L"dynamicdeopt* fastgenprofile* genprofile* guard:* incremental incremental:yes inferasanlibs* linkrepro* logo " \
    L"manifestuac midl:* noassembly nocoffgrpinfo noexp nofunctionpadsection:* opt:nowin98 opt:win98 pdbstripped:* pgd:* " \
    L"pogosafemode sourcelink:* spd* spgo time+ useprofile* wbrd* winmd:no wx:1* wx:4*"

/* `option` is without its slash. */
static void read_link_option(Words *all, wchar_t *option) {
    if (is_among(option, IGNORED_BY_LINK, 1)) return;
    if (is_among(option, L"dump edit", 1)) lack(L"dumpbin or editbin");
    if (is_among(option, L"clr* assembly* keyfile:* keycontainer:* winmd*", 1)) lack(L"C++/CLI or C++/CX");
    if (is_among(option, L"debug:fastlink", 1)) option = L"debug:full";
    /* lld takes a section's attributes alone. Its contents keep their own alignment. */
    for (wchar_t *comma = option; is_among(option, L"section:*", 1) && (comma = wcschr(comma + 1, L','));)
        if (is_among(comma, L",align=*", 1)) *comma = 0;
    if (is_among(option, L"section:*", 1) && !wcschr(option, L',')) return;
    /* After a slash, lld takes an unknown option for a missing file. After a dash it warns, as link does. */
    add(all, format(L"-%ls", option));
}

static void read_words(Words *all, Words words) {
    for (int i = 0; i < words.count; i++) {
        wchar_t *word = words.at[i];
        Bytes listed = *word == L'@' ? read_file(word + 1) : (Bytes){0};
        if (listed.at) read_words(all, split(decode(listed)));
        else if (!is_option(word)) add(all, word);
        else read_link_option(all, word + 1);
    }
}

static int holds(Bytes bytes, const char *text) {
    size_t size = strlen(text);
    for (size_t at = 0; at + size <= bytes.size; at++)
        if (bytes.at[at] == *text && !memcmp(bytes.at + at, text, size)) return 1;
    return 0;
}

/* The names of libc++'s classes have a `__1` that those of Microsoft's lack, so neither finds the other's. */
static void refuse_microsofts_cxx(Words all) {
    wchar_t *folders = format(L".;%ls", _wgetenv(L"LIB")), path[4096];
    for (int i = 0; i < all.count; i++)
        if (is_among(all.at[i], L"-libpath:*", 1)) folders = format(L"%ls;%ls", folders, wcschr(all.at[i], L':') + 1);
    for (int i = 0; i < all.count; i++) {
        if (is_option(all.at[i]) || !ends_with(all.at[i], L".lib")) continue;
        Bytes library = SearchPathW(folders, all.at[i], NULL, COUNT(path), path, NULL) ? read_file(path) : (Bytes){0};
        if (holds(library, "@std@@") && !holds(library, "@__1@std@@"))
            lack(format(L"Microsoft C++ library, which %ls was built with", wcsrchr(path, L'\\') + 1));
        free(library.at);
    }
}

static wchar_t *stem_of(const wchar_t *path) {
    wchar_t stem[_MAX_FNAME];
    _wsplitpath_s(path, NULL, 0, NULL, 0, stem, COUNT(stem), NULL, 0);
    return _wcsdup(stem);
}

static int names_its_dll(Words words) {
    for (int i = 0; i + 1 < words.count && wcscmp(words.at[i], L"EXPORTS"); i++)
        if (is_among(words.at[i], L"LIBRARY NAME", 0) && wcscmp(words.at[i + 1], L"EXPORTS")) return 1;
    return 0;
}

/* Given a definition file, Microsoft's lib has defaults for the machine, the library and the DLL. LLVM's has none. */
DWORD lib(Words given) {
    Words all = {0};
    wchar_t *definitions = NULL, *out = NULL, *dll = NULL, *copy = NULL;
    int has_machine = 0;
    read_words(&all, given);
    for (int i = 0; i < all.count; i++) {
        if (is_among(all.at[i], L"-extract:* -remove:*", 1)) lack(L"lib /EXTRACT or /REMOVE");
        if (is_among(all.at[i], L"-def:*", 1)) definitions = all.at[i] + 5;
        if (is_among(all.at[i], L"-out:*", 1)) out = all.at[i] + 5;
        if (is_among(all.at[i], L"-name:*", 1)) dll = all.at[i] + 6, all.at[i] = L"-nologo";
        has_machine |= is_among(all.at[i], L"-machine:*", 1);
    }
    Bytes bytes = definitions ? read_file(definitions) : (Bytes){0};
    if (bytes.at) {
        if (!has_machine) add(&all, L"-machine:x64");
        if (!out) add(&all, format(L"-out:%ls.lib", stem_of(definitions)));
        if (dll || !names_its_dll(split(decode(bytes)))) {
            dll = dll ? dll : format(L"%ls.dll", stem_of(out ? out : definitions));
            char *text = utf8(format(L"LIBRARY \"%ls\"\n%ls", dll, decode(bytes)));
            write_file(copy = temporary_file(), text, strlen(text));
            add(&all, format(L"-def:%ls", copy));
        }
    }
    DWORD code = run_llvm(L"lib", all, NULL);
    if (copy) DeleteFileW(copy);
    return code;
}

DWORD link(Words given) {
    Words all = {0};
    if (given.count && is_among(*given.at, L"/lib -lib", 1)) return lib((Words){given.at + 1, given.count - 1});
    read_words(&all, variable(L"LINK"));
    read_words(&all, given);
    read_words(&all, variable(L"_LINK_"));
    Bytes errors;
    DWORD code = run_llvm(L"lld-link", all, &errors);
    say(errors);
    if (code && strstr(errors.at, "undefined symbol") && strstr(errors.at, "std::__1::")) refuse_microsofts_cxx(all);
    return code;
}
