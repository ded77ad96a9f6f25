"""The warm demo against a script that does the same work by hand.

The script gives each cell a fresh prefix, of hard links to winlab's own, and a copy of the source and of the
interpreter. It shares the compiler, starts each command straight from Linux, and stores logs and modules. It
checks, diagnoses and bundles nothing. A second script shares one running prefix among all cells.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, seconds
from winlab.home import home
from winlab.machine.wine.prefix import Prefix, windows_path, wineserver
from winlab.machine.wine.template import template
from winlab.runner.prepare import prepare
from winlab.toolchains.resolver import Resolver

ROUNDS = 5


@contextmanager
def running_prefix(out):
    prefix = Prefix(Path(tempfile.mkdtemp(dir=out)))
    subprocess.run(["cp", "-al", template().files / "drive_c", prefix.path], check=True)
    subprocess.run(
        ["cp", *template().files.glob("*.reg"), template().files / ".update-timestamp", prefix.path]
    )
    prefix.run(wineserver(), "-p")
    prefix.run("wine", "hostname")  # Wine's services start now, and not on a step's pipes
    try:
        yield prefix
    finally:
        prefix.switch_off()
        shutil.rmtree(prefix.path)


def by_hand(cell, layers, prefix, out, keep_compiled=False):
    work = Path(tempfile.mkdtemp(dir=prefix.drive_c))
    python, llvm = layers
    subprocess.run(["cp", "-a", cell.source.path, work / "src"], check=True)
    subprocess.run(["cp", "-a", python, work / "python"], check=True)
    env = {**cell.env, "TEMP": windows_path(work), "TMP": windows_path(work)}
    env |= {name: value.replace("{root}", windows_path(llvm.tree.files)) for name, value in llvm.env.items()}
    found = {
        n: [f.replace("{root}", windows_path(llvm.tree.files)) for f in v] for n, v in llvm.search.items()
    }
    found["WINEPATH"] = [*found.pop("PATH"), windows_path(work / "python/Library/bin")]
    env |= {name: ";".join(folders) for name, folders in found.items()}
    for step in cell.steps:
        command = ["wine", work / "python/python.exe", *step.run.split()[1:]]
        pipes = {"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, cwd=work / "src", env=prefix.environment() | env, **pipes)
        (out / f"{cell.id}-{step.name}.log").write_bytes(done.stdout)
        if done.returncode:
            break
    assert b"_d.lib" in done.stdout if cell.expected else done.returncode == 0, done.stdout
    for module in (work / "src").glob("*.pyd"):
        shutil.copy(module, out / f"{cell.id}.pyd")
    if keep_compiled:
        shutil.copytree(work / "python", python, dirs_exist_ok=True)
    shutil.rmtree(work)


def measure():
    prepared, resolver = prepare(Path("matrix.yml")), Resolver()
    with (
        tempfile.TemporaryDirectory(dir=home("drafts")) as scratch,
        running_prefix(scratch) as shared,
        ThreadPoolExecutor(prepared.lab.slots) as threads,
    ):
        out, layers = Path(scratch), {}
        for cell in prepared.cells:
            named = {layer.name: layer for layer in resolver.layers(cell.needs)}
            master = out / named["python"].tree.key  # with what Python compiles on first use
            layers[cell.id] = (master, named["llvm"])
            if not master.exists():
                shutil.copytree(named["python"].tree.files, master)
                by_hand(cell, layers[cell.id], shared, out, keep_compiled=True)

        def script(prefix_for_a_cell):
            def run(cell):
                with prefix_for_a_cell() as prefix:
                    by_hand(cell, layers[cell.id], prefix, out)

            return lambda: list(threads.map(run, prepared.cells))

        def winlab():
            command = [sys.executable, "-m", "winlab", "run", "--out", out / os.urandom(4).hex()]
            subprocess.run(command, check=True, capture_output=True)

        winlab()
        ways = (winlab, script(lambda: running_prefix(out)), script(lambda: nullcontext(shared)))
        ours, fresh, one = map(median, zip(*[list(map(seconds, ways)) for _ in range(ROUNDS)], strict=True))
    for name, theirs, target in (("a fresh prefix for each cell", fresh, 1.15), ("one prefix", one, None)):
        detail = f"{ours:.1f} s against {theirs:.1f} s, medians of {ROUNDS} rounds"
        yield Figure(f"the warm demo / a script with {name}", ours / theirs, at_most=target, detail=detail)
