import pytest

from tests.running import winlab, write_project
from winlab.toolchains.llvm.limits import limit_met

NEEDS_VISUAL_STUDIO = """
matrix: {toolset: [llvm-19], need: [assembler, sanitizers, Microsoft, permissive]}
steps:
  - {when: {need: assembler}, name: assembler, run: ml64 /c a.asm}
  - {when: {need: sanitizers}, name: sanitizers, run: cl /c /fsanitize=address a.c}
  - {when: {need: Microsoft}, name: library, run: cl /c /EHsc wide.cpp}
  - {when: {need: permissive}, name: permissive, run: cl /c temporary.cpp}
"""


def test_a_build_that_needs_visual_studio_is_unavailable_and_told_the_toolset_that_can(lab_run):
    files = {
        "wide.cpp": "#include <fstream>\nvoid f(std::wstring name) { std::ofstream file(name); }",
        "temporary.cpp": "struct S {}; void f(S &); void g() { f(S()); }",
    }
    ran = lab_run(NEEDS_VISUAL_STUDIO, files=files)
    for need in ("assembler", "sanitizers", "Microsoft", "permissive"):
        cell = ran.cells[f"llvm-19_{need}"]
        assert cell["status"] == "unavailable"
        assert f"llvm-19 is not MSVC, and has no {need}" in cell["reason"]
        assert "vs2022" in cell["reason"]


HIDDEN = """
matrix: {toolset: [llvm-19], python: [3.11], how: [subprocess, fallback]}
steps:
  - {when: {how: subprocess}, name: start, shell: python, run: "from subprocess import *; run('nmake a')"}
  - {name: build, run: cl /c atl.cpp || echo falling back}
  - {name: import, shell: python, run: "assert [], 'the build installed no compiled module'"}
"""


def test_a_limit_is_found_behind_a_nameless_error_and_behind_a_fallback(lab_run):
    started, fell_back = lab_run(HIDDEN, files={"atl.cpp": "#include <atlbase.h>"}).cells.values()
    assert (started["status"], "NMake" in started["reason"]) == ("unavailable", True)
    assert (fell_back["status"], "ATL" in fell_back["reason"]) == ("unavailable", True)


def test_plan_knows_that_nvcc_needs_msvc(tmp_path):
    write_project(tmp_path, "matrix: {toolset: [llvm-19], cuda: [12.4]}\nsteps: [{run: nvcc -c k.cu}]")
    said = " ".join(winlab("plan", cwd=tmp_path).stdout.split())
    assert "unavailable" in said
    assert "nvcc compiles only with MSVC" in said


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("a.cpp(1,10): fatal error: 'atlbase.h' file not found", "ATL"),
        ("'nmake' is not recognized as an internal or external command,", "NMake"),
        ("error: command 'ml64.exe' failed: None", "assembler"),
        ("nvcc fatal   : Host compiler targets unsupported OS.", "nvcc"),
        (
            "a.c(3,5): error: always_inline function '_mm512_abs_ps' requires target feature 'avx512f'",
            "AVX-512",
        ),
        ("fatal error: UTF-16 (LE) byte order mark detected in 'a.cpp'", "UTF-8"),
        ("a.cpp(2,1): error: no type named 'jthread' in namespace 'std'", "libc++ lacks"),
        ("a.c(7,6): error: typedef redefinition with different types ('long' vs 'int')", "typedef"),
        ("lld-link: error: undefined symbol: _udiv128", "intrinsic"),
        ("zig: error: invalid value 'shift_jis' in '-finput-charset=shift_jis'", "character sets"),
        ("lld-link: error: undefined symbol: void __cdecl std::_Xlength_error(char const *)", "C++ library"),
    ],
)
def test_each_limit_is_named(line, missing):
    assert missing in limit_met([line], "llvm-22")


@pytest.mark.parametrize(
    "line",
    [
        "a.c(1,10): fatal error: 'unistd.h' file not found",
        "lld-link: error: undefined symbol: void __cdecl f(class std::__1::vector<int>)",
        "a.cpp(2,1): error: no member named 'vector' in namespace 'std'",
        "error: settings.xml not found",
        "error: config.ml not found",
    ],
)
def test_a_fault_of_the_project_is_not_blamed_on_the_toolset(line):
    assert limit_met([line], "llvm-22") is None
