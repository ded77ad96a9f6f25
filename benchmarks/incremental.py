"""`run --incremental` after one edit, against a whole run: a CMake project of 25 files, in the local lab."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, seconds
from tests.running import winlab, write_project

PARTS = range(24)
MATRIX = """
matrix: {toolset: [llvm-19]}
tools: [cmake, ninja]
steps:
  - {name: configure, run: cmake -B build -DCMAKE_BUILD_TYPE=Release}
  - {name: build, run: cmake --build build}
  - {name: test, run: ctest --test-dir build}
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(parts C)
file(GLOB sources *.c)
add_executable(parts ${sources})
enable_testing()
add_test(NAME sum COMMAND parts)
"""


def part(number: int, value: int) -> str:
    return (
        f'#include <stdlib.h>\n#include <windows.h>\nint part{number}(void) {{ return atoi("{value}"); }}\n'
    )


def measure() -> Iterator[Figure]:
    main = "".join(f"int part{n}(void);\n" for n in PARTS)
    main += f"int main(void) {{ return {' + '.join(f'part{n}()' for n in PARTS)}; }}\n"
    files = {"CMakeLists.txt": CMAKE, "main.c": main} | {f"part{n}.c": part(n, 0) for n in PARTS}
    with tempfile.TemporaryDirectory() as scratch:
        project, cells = Path(scratch), []
        write_project(project, MATRIX, files)

        def run(*flags: str) -> float:
            def work() -> None:
                cells.extend(json.loads(winlab("run", "--json", *flags, cwd=project).stdout)["cells"])

            return seconds(work)

        run("--incremental")
        (project / "part7.c").write_text(part(7, 1))
        incremental, whole = run("--incremental"), run()
    assert [cell["status"] for cell in cells] == ["passed", "failed", "failed"], cells
    steps = sum(step["seconds"] for step in cells[1]["steps"])
    detail = f"{incremental:.1f} s against {whole:.1f} s, with the same verdict; its steps took {steps:.1f} s"
    yield Figure("an incremental run after one edit, of a whole one", incremental / whole, 0.2, detail=detail)
