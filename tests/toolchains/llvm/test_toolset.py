"""cl, link and lib, run on Windows programs' terms. All the cases of a toolset share one cell."""

import json
import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
MAIN = "int main(void) { return 0; }\n"
PROGRAM = '"{here}\\a.exe"'


def case(source, *commands, name="a.c", **files):
    return {"files": {name: source, **files}, "commands": commands or [f"cl /c {name}"]}


# What MSVC refuses, and the words with which this toolset does.
REFUSED = {
    "unistd": (case("#include <unistd.h>\n"), "'unistd.h' file not found"),
    "pthread": (case("#include <pthread.h>\n"), "'pthread.h' file not found"),
    "sys_time": (case("#include <sys/time.h>\n"), "'sys/time.h' file not found"),
    "vla": (case("int f(int n) { int a[n]; return a[0] = n; }"), "error: variable length array"),
    "vla_in_cxx": (case("void f(int n) { int a[n]; }", name="a.cpp"), "error: variable length array"),
    "vla_under_w0": (case("void f(int n) { int a[n]; }", "cl /c /W0 a.c"), "error: variable length array"),
    "statement_expression": (case("int f(void) { return ({ 1; }); }"), "error: use of GNU statement"),
    "statement_macro": (case("#define ONE ({ 1; })\nint f(void) { return ONE; }"), "error: use of GNU state"),
    "case_range": (case("void f(int n) { switch (n) { case 1 ... 3:; } }"), "case range"),
    "designator": (case("struct S { int a; } s = {.a = 1};", name="a.cpp"), "designated initializers"),
    "void_arithmetic": (case("void *f(void *p) { return p + 1; }"), "error: arithmetic on a pointer to void"),
    "ssize_t": (case("#include <stdio.h>\n#include <sys/types.h>\nssize_t n;"), "type name 'ssize_t'"),
    "m_pi": (case("#include <math.h>\ndouble pi = M_PI;"), "undeclared identifier 'M_PI'"),
    "gcc_flag": (case(MAIN, "cl /c -Wextra a.c"), "error D8021 : invalid numeric argument '/Wextra'"),
    "strcasecmp": (
        case("#include <string.h>\nint main(int n, char **a) { return strcasecmp(*a, *a); }", "cl a.c"),
        "undefined symbol: strcasecmp",
    ),
    "popen": (
        case('#include <stdio.h>\nint main(void) { return !popen("dir", "r"); }', "cl a.c"),
        "undefined symbol: popen",
    ),
    "omitted_operand": (case("int f(int n) { return n ?: 1; }"), "error: use of GNU ?:"),
    "empty_struct": (case("struct nothing {};"), "error: empty struct"),
    "not_exported": (
        case(
            "int f(void); int main(void) { return f(); }",
            *("cl /LD b.c", "cl a.c b.lib"),
            **{"b.c": "int f(void) { return 0; } __declspec(dllexport) int other;"},
        ),
        "undefined symbol: f",
    ),
    "libm": (case(MAIN, "cl a.c m.lib"), "m.lib"),
    "library_left_out": (
        case("#include <windows.h>\nint main(void) { return GetSystemMetrics(0); }", "cl a.c"),
        "undefined symbol: __declspec(dllimport) GetSystemMetrics",
    ),
    "gcc_flag_in_a_file": (case(MAIN, "cl @a.rsp", **{"a.rsp": "/c -Wextra a.c"}), "error D8021"),
    "a_warning_that_msvc_shares": (
        case("int f(void) { return g(); }", "cl /c /W3 /WX a.c"),
        "error: call to",
    ),
    "a_warning_by_number": (case("int f(void) { return g(); }", "cl /c /we4013 a.c"), "error: call to"),
    "two_definitions": (
        case("int n = 1;" + MAIN, "cl a.c b.c", **{"b.c": "int n = 2;"}),
        "duplicate symbol: n",
    ),
    "a_bad_resource": (case("1 ICON missing.ico\n", "rc a.rc", name="a.rc"), "a.rc:1:"),
    "managed_code": (case(MAIN, "cl /clr a.c"), "the llvm toolsets have no C++/CLI"),
    "microsofts_cxx_library": (
        case(
            "namespace std { inline namespace __1 { class text; } }\n"
            "__declspec(dllimport) void f(std::text *); int main() { f(0); }",
            *("cl /LD b.cpp", "cl a.cpp b.lib"),
            name="a.cpp",
            **{"b.cpp": "namespace std { class text; } __declspec(dllexport) void f(std::text *) {}"},
        ),
        "have no Microsoft C++ library, which b.lib was built with",
    ),
    "mixed_runtimes": (
        case(
            "#include <cstddef>\nint main() {}",
            *("cl /c /MD a.cpp", "cl /c /MT b.cpp", "link a.obj b.obj"),
            name="a.cpp",
            **{"b.cpp": "#include <cstddef>\n"},
        ),
        "mismatch detected for 'RuntimeLibrary'",
    ),
}

MACROS = """
#include <windows.h>
#include <stdio.h>
#if !defined(_MSC_VER) || defined(__GNUC__) || defined(__MINGW32__) || defined(__MINGW64_VERSION_MAJOR)
#error
#endif
"""
WIDE = "int wmain(int count, unsigned short **arguments) { return arguments[1][0] == 0x416 ? 0 : 1; }"
ODD = "süß и dir"
# From Microsoft's lists of options by category. Those of one line go together.
CL_OPTIONS = (
    "/O2 /Ob3 /Oi /Ot /Oy- /GF /Gy /Gw /GL /GS /GT /GA /Gs4096 /GR- /EHsr /fp:fast /favor:INTEL64 "
    "/arch:SSE4.2 /guard:cf /guard:ehcont /Qpar /Qpar-report:1 /Qspectre /Qvec-report:1 "
    "/QIntel-jcc-erratum /volatile:ms /homeparams /hotpatch /jumptablerdata /Zp8 /J /vd2 /vmg /vmv "
    "/bigobj /MP2 /FS /FC /cgthreads2 /sdl /Gd /errorReport:none /diagnostics:caret /utf-8 "
    "/validate-charset /permissive- /std:c++23preview /Zo /Zf /Zc:__cplusplus /Zc:inline /Zc:preprocessor "
    "/Zc:lambda /Zc:externConstexpr /Zc:throwingNew /Zc:rvalueCast /Zc:referenceBinding /Zc:ternary "
    "/Zc:noexceptTypes /Zc:forScope /Zc:wchar_t /Zc:enumTypes /Zc:templateScope /W4 /WX /wd4100 /we4013 "
    "/w14242 /wo4244 /Wv:19 /WL /external:W0 /external:anglebrackets /external:I . /Zm200 /ZH:SHA_256 "
    "/constexpr:depth512 /Fm /Fdvc.pdb /FAs /FR /doc /D A#1 /U B /F4000000 /Zi",
    "/Od /ZI /JMC /RTC1 /RTCc /Gm- /EHa /EHr- /fp:strict /fp:except /fp:contract /Za /Wall /await "
    "/analyze- /analyze:log a.xml /source-charset:.65001 /std:c++20 /MDd /Gh /GH /Gv /arch:AVX "
    "/an-unknown-option",
    "/await:strict /constexpr:backtrace5 /constexpr:steps100000 /diagnostics:caret- /external:env:INCLUDE "
    "/source-charset:windows-1252 /execution-charset:.1252 /fpcvt:BC /Gu /G7 /GX /Og /V text /Y- /Zl "
    "/arch:SSE2 /W 3 /wd 4100 /we 4013 /Bv /pathmap:a=b /Zc:__STDC__ /Zc:char8_t- /Zc:twoPhase-",
)
LINK_OPTIONS = (
    "/NOLOGO /DEBUG:FULL /OPT:REF,ICF /OPT:NOWIN98 /LTCG:INCREMENTAL /INCREMENTAL:NO /MACHINE:X64 /WX "
    "/GUARD:CF /DYNAMICBASE /NXCOMPAT /HIGHENTROPYVA /LARGEADDRESSAWARE /CETCOMPAT /SAFESEH:NO "
    "/SUBSYSTEM:CONSOLE,6.01 /VERSION:1.2 /STACK:2000000 /HEAP:2000000 /MAP /MAPINFO:EXPORTS /PDB:b.pdb "
    "/PDBSTRIPPED:c.pdb /RELEASE /PDBALTPATH:%_PDB% /CGTHREADS:2 /ERRORREPORT:NONE /TLBID:1 /IGNORE:4099 "
    "/FUNCTIONPADMIN /TSAWARE /PROFILE /ALLOWBIND /ALLOWISOLATION "
    "/MERGE:.rdata=.text /ILK:a.ilk /SOURCELINK:a.json /MANIFEST:EMBED,ID=1 /MANIFESTUAC:NO "
    "/INFERASANLIBS:NO /USEPROFILE /Brepro",
    "/WX /INCREMENTAL /DEBUG:FASTLINK /OPT:REF /SECTION:.data,RW,ALIGN=4096 /SECTION:.text,ALIGN=4096 "
    "/WINMD:NO /ASSEMBLYDEBUG:DISABLE /CLRTHREADATTRIBUTE:NONE /CLRUNMANAGEDCODECHECK:NO /DELAYSIGN:NO "
    "/NOASSEMBLY /NOEXP /MANIFESTUAC /MIDL:@list /POGOSAFEMODE /WX:4099 /BASE:0x150000000 /FILEALIGN:4096 "
    "/FIXED:NO /DEBUGTYPE:CV",
)
INTRINSICS = """
#include <nmmintrin.h>
#ifdef __SSE4_2__
#error
#endif
int main(void) { return _mm_crc32_u8(0, 1) != 0xF26B8303; }
"""
OPENMP = """
#include <omp.h>
__declspec(dllexport) int threads(void) {
    int count = 0;
#pragma omp parallel num_threads(3) reduction(+: count)
    count += omp_get_num_threads();
    return _OPENMP == 200203 ? count : 0;
}
"""
RESOURCES = """
#include <windows.h>
#include "ids.h"
VS_VERSION_INFO VERSIONINFO FILEVERSION MAJOR,2,0,0 FILETYPE VFT_APP BEGIN END
STRINGTABLE BEGIN GREETING "Ж" END
2 RCDATA "data.txt"
"""
READS_RESOURCES = """
#include <windows.h>
static char *resource(int id, void *kind) {
    return LoadResource(NULL, FindResourceW(NULL, MAKEINTRESOURCEW(id), kind));
}
int main(void) {
    wchar_t text[2];
    LoadStringW(NULL, 7, text, 2);
    char *manifest = resource(1, RT_MANIFEST);
    return !(*text == 0x416 && *resource(2, RT_RCDATA) == 'x' && resource(1, RT_VERSION)
             && strstr(manifest, "asInvoker") && strstr(manifest, "longPathAware")
             && strstr(manifest, "xmlns:v3"));
}
"""
MANIFEST = """<assembly xmlns="urn:schemas-microsoft-com:asm.v1" xmlns:v3="urn:schemas-microsoft-com:asm.v3"
manifestVersion="1.0"><!-- <a> --><v3:application><v3:windowsSettings><longPathAware
xmlns="http://schemas.microsoft.com/SMI/2016/WindowsSettings">true</longPathAware>
</v3:windowsSettings></v3:application></assembly>"""
ACCEPTED = {
    "documented_options": case(
        "int main() { return 0; }",
        *(f"cl {CL_OPTIONS[0]} a.cpp", PROGRAM),
        *(f"cl /c {options} a.cpp" for options in CL_OPTIONS[1:]),
        *(
            "cl /c /Zi a.cpp",
            *(f"link {LINK_OPTIONS[0]} a.obj", PROGRAM, f"link {LINK_OPTIONS[1]} a.obj", PROGRAM),
            "link /an-unknown-option /DEPENDENTLOADFLAG:0x800 a.obj",
        ),
        name="a.cpp",
    ),
    "a_fault_within_try": case(
        "int main(void) { int *volatile p = 0; __try { *p = 1; } __except (1) { return 0; } return 1; }",
        *("cl a.c", PROGRAM, "cl /O2 a.c", PROGRAM),
    ),
    "designators": case("struct { int a; } s = {.a = 1};", "cl /c a.c", "cl /c /TP /std:c++20 a.c"),
    "tentative_definitions": case("int n;" + MAIN, "cl a.c b.c", **{"b.c": "int n;"}),
    "what_msvc_only_warns_about": case(
        "int f(unsigned n) { register int a[] = {n}; return *a; } void g() throw(int);",
        "cl /c /std:c++17 a.cpp",
        name="a.cpp",
    ),
    "a_warning_of_clangs_own": case("static int f(int n) { return n || n && 2; }", "cl /c /W4 /WX a.c"),
    "intrinsics_without_arch": case(INTRINSICS, "cl a.c", PROGRAM),
    "avx512_without_arch": case(
        "#include <immintrin.h>\nvoid f(__m512i *p) { *p = _mm512_permutexvar_epi8(*p, *p); }"
    ),
    "one_header_by_two_names": case(
        '#include "b.h"\n#include "sub/../B.H"\n', **{"b.h": "#pragma once\nint n = 1;", "sub/c.h": ""}
    ),
    "openmp": case(
        OPENMP,
        "cl /LD /openmp a.c",
        "python -c \"import ctypes; assert ctypes.CDLL('./a.dll').threads() == 9\"",
    ),
    "delay_loading_and_definition_files": case(
        "int f(void); int main(int count, char **names) { return f() != count; }",
        *(
            "cl /LD b.c b.def",
            "cl a.c b.lib /link delayimp.lib /DELAYLOAD:b.dll",
            f"{PROGRAM} two three",
        ),
        **{"b.c": "int f(void) { return 3; }", "b.def": "EXPORTS f"},
    ),
    "an_import_library_from_a_definition_file_alone": case(
        "int GetTickCount(void); int main(void) { return !GetTickCount(); }",
        *("lib /def:defs/k.def", "cl a.c k.lib", PROGRAM),
        *("lib /def:kernel32.def /out:kernelbase.lib", "cl a.c .\\kernelbase.lib", PROGRAM),
        *("lib /def:kernel32.def /out:n.lib /name:kernel32.dll", "cl a.c n.lib", PROGRAM),
        **{
            "defs/k.def": "LIBRARY kernel32\nEXPORTS GetTickCount",
            "kernel32.def": "LIBRARY\nEXPORTS GetTickCount",
        },
    ),
    "resources_and_manifests": case(
        READS_RESOURCES,
        *("rc /nologo /d MAJOR=1 res\\wide.rc", "cl a.c res\\wide.res user32.lib /link /MANIFEST"),
        *("mt -nologo -manifest a.exe.manifest my.manifest -outputresource:a.exe;#1", PROGRAM),
        **{"res/wide.rc": RESOURCES, "res/ids.h": "#define GREETING 7\nint f(void);", "res/data.txt": "x"},
        **{"my.manifest": MANIFEST},
    ),
    "looks_like_msvc": case(MACROS, "cl /c /W4 /WX a.c"),
    "flags_that_cl_only_warns_about": case(MAIN, "cl /c -O3 -fPIC -std=c99 -Wall a.c"),
    "every_runtime": case(MAIN, *(f"cl /{runtime} a.c" for runtime in ("MDd", "MT", "MTd")), PROGRAM),
    "wmain": case(WIDE, "cl a.c", f"{PROGRAM} Ж"),
    "odd_paths_and_response_files": case(
        "int f(void); int main(void) { return f(); }",
        *("cl @cl.rsp", f'lib "/out:{ODD}\\f.lib" "{ODD}\\f.obj"', "cl /c a.c", "link @link.rsp", PROGRAM),
        **{
            f"{ODD}/f.c": 'int f(void) { return sizeof TEXT != sizeof "a b"; }',
            "cl.rsp": f'/c "/DTEXT=\\"a b\\"" "{ODD}\\f.c" "/Fo{ODD}\\f.obj"',
            "link.rsp": f'a.obj "{ODD}\\f.lib"',
        },
    ),
    "moved_to_an_odd_path": case(
        "#include <stdio.h>\n" + MAIN,
        "python move.py",
        PROGRAM,
        **{
            "move.py": "import os, shutil, subprocess\n"
            "home = os.path.dirname(os.path.dirname(shutil.which('cl')))\n"
            f"os.rename(home, '{ODD}')\n"
            f"try: subprocess.run([r'{ODD}\\bin\\cl.exe', 'a.c'], check=True, env={{'TEMP': os.getcwd()}})\n"
            f"finally: os.rename('{ODD}', home)\n"
        },
    ),
}
OTHERS = {
    "banner": {"files": {}, "commands": ["cl"]},
    "version": {"files": {}, "commands": ["cl --version"]},
    "overflow": case("int main(void) { volatile char big[4 << 20]; return big[0] = 0; }", "cl a.c", PROGRAM),
    "c": case(
        (PROGRAMS / "c_runtime.c").read_text(), "cl /MD /O2 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 a.c", PROGRAM
    ),
    "cxx": case(
        (PROGRAMS / "standard_library.cpp").read_text(),
        "cl /MD /EHsc /std:c++17 a.cpp",
        PROGRAM,
        name="a.cpp",
    ),
}
CASES = {name: refused[0] for name, refused in REFUSED.items()} | ACCEPTED | OTHERS

MATRIX = """
matrix: {toolset: [TOOLSET], python: [3.11]}
steps: [{name: drive, run: python drive.py}]
artifacts: [results.json]
"""
TOOLSETS = ["llvm-19", *(pytest.param(f"llvm-{n}", marks=pytest.mark.slow) for n in (20, 21, 22))]


@pytest.mark.parametrize("toolset", TOOLSETS)
def test_a_toolset_builds_what_msvc_builds_and_refuses_what_it_refuses(toolset, lab_run, subtests):
    files = {"drive.py": (PROGRAMS / "drive.py").read_text(), "cases.json": json.dumps(CASES)}
    ran = lab_run(MATRIX.replace("TOOLSET", toolset), files=files)
    assert ran.status == 0, ran.stderr
    results = json.loads((ran.folder / ran.cell["artifacts"][0]["path"]).read_bytes())

    for name, (_, words) in REFUSED.items():
        with subtests.test(f"refuses {name}"):
            assert results[name][0] != 0
            assert words in results[name][1]
    for name in ACCEPTED:
        with subtests.test(f"accepts {name}"):
            assert results[name][0] == 0, results[name][1]
    with subtests.test("says what it is"):
        version = results["version"][1].splitlines()[0]
        assert re.fullmatch(rf"clang version {toolset[5:]}\.\d+\.\d+", version)
        assert version in results["banner"][1]
        assert "not MSVC" in results["banner"][1]
        assert version.split()[-1] in ran.cell["observed"]["compiler"]
    with subtests.test("a frame larger than the stack is a stack overflow"):
        assert results["overflow"][0] == 0xC00000FD
    with subtests.test("the C runtime works"):
        assert results["c"] == [0, C_OUTPUT]
    with subtests.test("the C++ library works"):
        assert results["cxx"] == [0, CXX_OUTPUT]


C_OUTPUT = """\
stdio 8 1099511627776
math 0.707 3.142 11
complex 5
fenv 1
longjmp
old names 0 0 0 1
time 1
intrinsics 3 14
seh C0000005
atexit
"""
# The standard fixes mt19937's 10,000th number.
CXX_OUTPUT = """\
iostream 1.41 1000.00
filesystem file.txt 5
regex a#b#
random 4123659995 1
charconv 0.30000000000000004
exception xxx
thread_local destructor
rtti 11
operator new 1
static destructor
"""
