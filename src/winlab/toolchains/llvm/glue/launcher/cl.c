/* cl: what Microsoft's compiler takes, in the form that clang-cl does. */
#include "launcher.h"

#define NOT_MSVC "It has MinGW-w64's headers and libc++. This is not MSVC.\n"

/* The next argument is a value, even if it starts with a slash. */
#define TAKES_A_VALUE \
    L"AI D F FI FU I Tc Tp U o Fa: Fd: Fe: Fi: Fo: Fp: external:I imsvc Xclang mllvm winsysroot"
/* These change nothing that a test can see, and clang refuses them or needs a runtime for them. */
#define IGNORED \
    L"analyze* doc* dynamicdeopt* errorReport* external:templates* external:anglebrackets fastfail forceInterlockedFunctions* " \
    L"arch:SSE2 Bv diagnostics:caret- diagnostics:column- fpcvt:* Ft* guard:* homeparams JMC* jumptablerdata " \
    L"nologo- options:strict pathmap:* PH presetPadding* Qspectre* Qsafe_fp_loads " \
    L"source-charset:.1252 source-charset:windows-1252 execution-charset:.1252 execution-charset:windows-1252 " \
    L"Qfast_transcendentals Qimprecise_fwaits Qpar* Qvec-report* RTC* validate-charset* vlen* volatileMetadata* " \
    L"experimental:c11atomics experimental:deterministic experimental:external experimental:preprocessor* " \
    L"Zc:preprocessor* ZH:* Zf Zm* Zo*"
/* Clang wants the number in the same word. */
#define TAKES_A_NUMBER L"W w1 w2 w3 w4 wd we wo"
#define IGNORED_WITH_A_VALUE L"V analyze:log analyze:stacksize analyze:max_paths analyze:plugin analyze:ruleset experimental:log"

static const struct { const wchar_t *options, *meaning; } OTHER_NAMES[] = {
    /* Clang's /w would silence the refusals in cl.cfg, and its /Wall is far louder than MSVC's. */
    {L"w W0", L"-Wno-everything"},
    {L"Wall", L"/W4"},
    {L"ZI", L"/Z7"},
    {L"PD", L"/d1PP"},
    {L"arch:SSE4.2", L"-msse4.2"},
    {L"arch:AVX10*", L"/arch:AVX512"},
    {L"std:c++23*", L"/std:c++latest"},
    {L"std:clatest", L"/clang:-std=c2x"},
    {L"source-charset:.65001 execution-charset:.65001", L"/utf-8"},
    /* Code that asks for the version takes the branch that it takes with MSVC, which has OpenMP 2.0. */
    {L"openmp openmp:*", L"/openmp -Xclang --dependent-lib=libomp -U_OPENMP -D_OPENMP=200203"},
};

static const struct { const wchar_t *options, *missing; } LACKING[] = {
    {L"clr clr:* ZW ZW:*", L"C++/CLI or C++/CX"},
    {L"fsanitize=* fsanitize-coverage=*", L"sanitizers"},
    {L"interface internalPartition exportHeader headerUnit* ifcOutput* reference scanDependencies*", L"C++ modules"},
    {L"sourceDependencies*", L"/sourceDependencies"},
};

/* The warnings that both compilers give for the same code. Only these stop a build under /WX. */
static const struct { int number, level; const wchar_t *name; } WARNINGS[] = {
    {4005, 1, L"macro-redefined"},
    {4013, 3, L"implicit-function-declaration"},
    {4033, 1, L"return-mismatch"},
    {4047, 1, L"int-conversion"},
    {4100, 4, L"unused-parameter"},
    {4101, 4, L"unused-variable"}, /* clang's includes C4189, of level 4 */
    {4133, 4, L"incompatible-pointer-types"}, /* clang's includes C4057, of level 4 */
    {4189, 4, L"unused-variable"},
    {4700, 1, L"uninitialized"},
    {4996, 3, L"deprecated-declarations"},
};

/* MSVC compiles any intrinsic under any /arch. Clang needs the feature, which would also define its macro. */
#define EVERY_INTRINSIC \
    L"-march=haswell -maes -msha -madx -mrdseed -mprfchw /clang:-ffp-contract=off -U__SSE3__ -U__SSSE3__ " \
    L"-U__SSE4_1__ -U__SSE4_2__ -U__FMA__ -U__BMI__ -U__BMI2__ -U__AES__ -U__SHA__"

/* Only where the code asks for it, since this processor may lack it. */
#define AND_AVX512 L" -march=icelake-server -mtune=generic /clang:-mprefer-vector-width=256 /clang:-fno-vectorize /clang:-fno-slp-vectorize"

typedef struct {
    Words compiler, linker;
    int as_msvc, level, strict, has_avx, has_cxx, muted[COUNT(WARNINGS)];
} Command;

static void read_warning(Command *command, const wchar_t *option) {
    if (!wcscmp(option, L"w") || (option[0] == L'W' && iswdigit(option[1]))) command->level = _wtoi(option + 1);
    if (!wcscmp(option, L"Wall")) command->level = 4;
    for (size_t i = 0; i < COUNT(WARNINGS); i++) {
        if (!is_among(option, L"wd* we*", 0) || _wtoi(option + 2) != WARNINGS[i].number) continue;
        command->muted[i] = option[1] == L'd';
        add(&command->compiler, format(option[1] == L'd' ? L"-Wno-%ls" : L"-Werror=%ls", WARNINGS[i].name));
    }
    /* cl reads /W as a level, so GCC's -Wextra stops it. Other unknown flags only draw a warning. */
    if (command->as_msvc && option[0] == L'W' && iswlower(option[1]) && !is_among(option, L"Wall Wv:*", 0))
        fail(2, format(L"cl : Command line error D8021 : invalid numeric argument '/%ls'", option));
}

/* `option` is without its slash. */
static void read_option(Command *command, wchar_t *option) {
    read_warning(command, option);
    if (is_among(option, L"arch:AVX*", 0)) command->has_avx = 1;
    if (command->as_msvc && is_among(option, L"WX WX-", 0)) {
        command->strict = !option[2];
        return;
    }
    for (size_t i = 0; i < COUNT(LACKING); i++)
        if (is_among(option, LACKING[i].options, 0)) lack(LACKING[i].missing);
    for (size_t i = 0; i < COUNT(OTHER_NAMES); i++)
        if (is_among(option, OTHER_NAMES[i].options, 0)) return add_all(&command->compiler, split(OTHER_NAMES[i].meaning));
    if (is_among(option, L"Fm*", 0)) return add(&command->linker, format(option[2] ? L"/map:%ls" : L"/map", option + 2));
    /* These are all that clang acts on. From LLVM 21 it takes any other for its own -G, and stops. */
    if (option[0] == L'G' && !is_among(option, L"GA Gd GF* Gr GR* GS* Gs* Gv Gw* GX* Gy* Gz", 0)) return;
    /* /EHr asks for checks in noexcept functions, which clang always makes. */
    for (wchar_t *r; is_among(option, L"EH*", 0) && (r = wcschr(option, L'r'));)
        memmove(r, r + 1 + (r[1] == L'-'), wcslen(r + (r[1] == L'-')) * sizeof *r);
    /* After a slash, clang takes an unknown option for a missing file. After a dash it warns, as cl does. */
    if (!is_among(option, IGNORED L" EH", 0)) add(&command->compiler, format(L"-%ls", option));
}

static int means_cxx(const wchar_t *word) {
    if (is_option(word)) return is_among(word + 1, L"TP Tp*", 0);
    return is_among(wcsrchr(word, L'.') ? wcsrchr(word, L'.') : L"", L".cpp .cxx .cc .c++ .cp .ixx", 1);
}

static void read_line(Command *command, Words words);

static void read_response_file(Command *command, const wchar_t *path) {
    Bytes bytes = read_file(path);
    if (!bytes.at) fail(2, format(L"cl : Command line error D8022 : cannot open '%ls'", path));
    /* A value may be on the next line, but /link reaches only to the end of its own. */
    Words words = {0};
    wchar_t *rest, *text = decode(bytes);
    for (wchar_t *line = wcstok_s(text, L"\r\n", &rest); line; line = wcstok_s(NULL, L"\r\n", &rest)) {
        add_all(&words, split(line));
        if (wcsstr(line, L"/link") || wcsstr(line, L"-link")) read_line(command, words), words = (Words){0};
    }
    read_line(command, words);
}

static void read_line(Command *command, Words words) {
    for (int i = 0; i < words.count; i++) {
        wchar_t *word = words.at[i];
        int has_next = i + 1 < words.count;
        if (*word == L'@') read_response_file(command, word + 1);
        else if (!wcscmp(word, L"--")) continue;
        else if (!is_option(word) && ends_with(word, L".def")) add(&command->linker, format(L"/def:%ls", word));
        else if (!is_option(word)) add(&command->compiler, word);
        else if (!wcscmp(word + 1, L"link")) return add_all(&command->linker, (Words){words.at + i + 1, words.count - i - 1});
        else if (is_among(word + 1, IGNORED_WITH_A_VALUE, 0)) i++;
        else if (is_among(word + 1, TAKES_A_NUMBER, 0) && has_next) read_option(command, format(L"%ls%ls", word + 1, words.at[++i]));
        else if (is_among(word + 1, TAKES_A_VALUE, 0) && has_next) add_all(&command->compiler, (Words){words.at + i++, 2});
        else read_option(command, word + 1);
        command->has_cxx |= means_cxx(word);
        /* CMake then takes the branches that it takes for MSVC. Nothing else is compiled without the macro. */
        if (command->as_msvc && (ends_with(word, L"CMakeCCompilerId.c") || ends_with(word, L"CMakeCXXCompilerId.cpp")))
            add(&command->compiler, L"-U__clang__");
    }
}

DWORD run_clang(Words arguments, Bytes *errors) {
    Words all = {0};
    add(&all, format(L"--config=%ls\\cl.cfg", root));
    add_all(&all, arguments);
    return run_llvm(L"clang --driver-mode=cl", all, errors);
}

/* `first` comes before the user's options, which may undo it. */
static DWORD compile(Command *command, const wchar_t *first, Bytes *errors) {
    Words all = split(first);
    /* MSVC's __try also catches a fault in its own function. In C, this option changes nothing else. */
    if (command->as_msvc && !command->has_cxx) add(&all, L"/EHa");
    for (size_t i = 0; i < COUNT(WARNINGS) && command->strict; i++)
        if (WARNINGS[i].level <= command->level && !command->muted[i]) add(&all, format(L"-Werror=%ls", WARNINGS[i].name));
    add_all(&all, command->compiler);
    if (command->linker.count) add(&all, L"/link");
    add_all(&all, command->linker);
    return run_clang(all, errors);
}

DWORD cl(Words given, int as_msvc) {
    if (!given.count || (as_msvc && is_among(given.at[given.count - 1], L"/? -? /help -help", 1))) {
        /* Meson reads the maker, the version and the target from this line. */
        fputs("A stand-in for Microsoft's cl 19.33.0 for x64: " VERSION ". " NOT_MSVC, stderr);
        puts("usage: cl [ option... ] filename... [ /link linkoption... ]");
        return 0;
    }
    if (given.count == 1 && !wcscmp(*given.at, L"--version")) {
        fputs(VERSION "\nTarget: x86_64-pc-windows-msvc\n" NOT_MSVC, stdout);
        return 0;
    }
    Command command = {.as_msvc = as_msvc, .level = 1};
    read_line(&command, variable(L"CL"));
    read_line(&command, given);
    read_line(&command, variable(L"_CL_"));

    Bytes errors;
    DWORD code = compile(&command, L"", &errors);
    if (code && as_msvc && strstr(errors.at, " target feature "))
        code = compile(&command, command.has_avx ? EVERY_INTRINSIC : EVERY_INTRINSIC L" -U__AVX__ -U__AVX2__", &errors);
    if (code && as_msvc && strstr(errors.at, " target feature 'avx512"))
        code = compile(&command, EVERY_INTRINSIC AND_AVX512, &errors);
    say(errors);
    return code;
}
