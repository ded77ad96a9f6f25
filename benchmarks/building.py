"""A build step under winlab, against the Linux build of the same LLVM with the same sources, flags and jobs.

Under winlab, Ninja runs `cl` and `link`. On Linux a pool of threads starts LLVM itself, with the toolset's
own headers and libraries. Both make the same Windows DLL.
"""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, seconds
from tests.running import run_matrix
from tests.toolchains.llvm.sdists import unpack_sdist
from winlab.catalog.load import load_catalog
from winlab.machine.local import cores
from winlab.toolchains.llvm.layer import llvm_layer
from winlab.toolchains.llvm.zig import unpack_program

ROUNDS = 3
TOOLSET = "llvm-19"
PROJECTS = {  # the source package that holds it, its sources, and its flags
    "brotli (C)": ("brotli==1.2.1", "c/[cde]*/*.c", "/O2 /MD /Ic/include"),
    "double-conversion (C++)": (
        "ujson==6.1.0",
        "src/**/double-conversion/double-conversion/*.cc",
        "/O2 /MD /EHsc",
    ),
}
MATRIX = f"""
matrix: {{toolset: [{TOOLSET}]}}
tools: [ninja]
steps: [{{name: build, run: ninja -j {cores()}}}]
"""


def under_winlab(project, sources, flags):
    lines = [
        f"rule cl\n  command = cl /nologo /c {flags} /Fo$out $in",
        "rule link\n  command = link /nologo /dll /out:$out $in",
        *(f"build {index}.obj: cl {source}" for index, source in enumerate(sources)),
        f"build out.dll: link {' '.join(f'{index}.obj' for index in range(len(sources)))}\n",
    ]
    with tempfile.TemporaryDirectory() as out:
        ran = run_matrix(project, MATRIX, "--out", out, files={"build.ninja": "\n".join(lines)})
    assert ran.status == 0, ran.stderr
    return ran.cell["steps"][0]["seconds"]


def on_linux(zig, layer, project, sources, flags):
    def run(*arguments):
        env = {"INCLUDE": str(layer / "include/sdk"), "LIB": str(layer / "lib")}
        subprocess.run([zig, *arguments], cwd=project, env=env, check=True, capture_output=True)

    def compile_one(source, output):
        run(
            "clang",
            "--driver-mode=cl",
            f"--config={layer / 'cl.cfg'}",
            "/c",
            *flags.split(),
            f"/Fo{output}",
            source,
        )

    objects = [os.path.relpath(zig.parent / f"{index}.obj", project) for index in range(len(sources))]
    with ThreadPoolExecutor(cores()) as threads:
        list(threads.map(compile_one, sources, objects))
    run("lld-link", "/dll", f"/out:{zig.parent / 'out.dll'}", *objects)


def measure():
    toolset = load_catalog().toolset(TOOLSET)
    layer = llvm_layer(toolset).tree.files
    with tempfile.TemporaryDirectory() as scratch:
        zig = unpack_program(toolset.ziglang, None, Path(scratch, "linux"))
        for name, (package, pattern, flags) in PROJECTS.items():
            project = unpack_sdist(package, Path(scratch))
            sources = sorted(path.relative_to(project).as_posix() for path in project.glob(pattern))
            native = partial(on_linux, zig, layer, project, sources, flags)
            rounds = [(under_winlab(project, sources, flags), seconds(native)) for _ in range(ROUNDS)]
            ours, theirs = map(min, zip(*rounds, strict=True))
            detail = f"{ours:.1f} s against {theirs:.1f} s, {len(sources)} files, the best of {ROUNDS} rounds"
            yield Figure(f"building {name} / LLVM on Linux", ours / theirs, at_most=1.5, detail=detail)
