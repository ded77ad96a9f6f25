"""Over WinRM, at 0 and 50 ms: a short step, 2,000 small files, and a sync after one changed file."""

import random
import shutil
import statistics
import sysconfig
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, seconds
from benchmarks.remote_peers import Peers, host_at, scratch_tree
from winlab.machine.client import Machine
from winlab.machine.sync import send_trees
from winlab.machine.workspace import Setup, Workspace
from winlab.store.trees import Tree

FILES, SAMPLE, REPEATS = 2000, 10, 9


def measure() -> Iterator[Figure]:
    # Real source text, cut into files of 1 to 8 KB.
    text = b"".join(path.read_bytes() for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    rng = random.Random(0)
    starts = [rng.randrange(len(text) - 8000) for _ in range(FILES)]
    files = {
        f"src/part{n // 50}/file{n}.cpp": text[at : at + rng.randrange(1000, 8000)]
        for n, at in enumerate(starts)
    }
    changed = rng.randbytes(4000)
    first = scratch_tree("benchmark", files)
    second = scratch_tree("benchmark", files | {"src/part0/file0.cpp": changed})
    try:
        for milliseconds in (0, 50):
            with host_at(milliseconds) as (machine, peers):
                yield from _short_step(machine, peers, f"{milliseconds} ms")
                yield from _small_files(machine, peers, first, f"{milliseconds} ms")
                yield _one_change(machine, peers, second, len(changed), f"{milliseconds} ms")
    finally:
        for tree in (first, second):
            shutil.rmtree(tree.folder)


def _short_step(machine: Machine, peers: Peers, line: str) -> Iterator[Figure]:
    workspace, names, counts = Workspace(machine), iter(range(1000)), peers.endpoint.service.counts
    workspace.open(Setup())
    clients = {
        "winlab": lambda: workspace.run(f"s{next(names)}", "hostname", len),
        "pywinrm's run_cmd": lambda: peers.pywinrm.run_cmd("hostname"),
        "pypsrp's execute_cmd": lambda: peers.pypsrp.execute_cmd("hostname"),
    }
    times, trips = {}, {}
    for name, client in clients.items():
        client()
        counts.clear()
        times[name] = statistics.median(seconds(client) for _ in range(REPEATS))
        trips[name] = counts.total() / REPEATS
    workspace.close()
    yield Figure(f"{line}: round trips of a short step", trips["winlab"], at_most=2)
    for name in list(clients)[1:]:
        detail = (
            f"{times['winlab'] * 1000:.0f} ms; theirs {times[name] * 1000:.0f} ms, {trips[name]:.1f} requests"
        )
        yield Figure(
            f"{line}: a short step, speed-up on {name}",
            times[name] / times["winlab"],
            at_least=1,
            detail=detail,
        )


def _small_files(machine: Machine, peers: Peers, tree: Tree, line: str) -> Iterator[Figure]:
    names = list(tree.manifest())
    ours = seconds(lambda: send_trees(machine, [tree]))
    each = statistics.median(peers.pypsrp_copy(tree.files / name) for name in names[:SAMPLE])
    detail = f"{ours:.2f} s; theirs {each:.2f} s a file, the median of {SAMPLE}"
    yield Figure(
        f"{line}: 2,000 files, speed-up on copy of each", each * FILES / ours, at_least=20, detail=detail
    )
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "source.zip")

        def zip_them() -> None:
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
                for name in names:
                    zipped.write(tree.files / name, name)

        zipping, copying = seconds(zip_them), peers.pypsrp_copy(archive)
    detail = f"{ours:.2f} s; theirs {zipping:.2f} s to zip and {copying:.2f} s to copy"
    yield Figure(
        f"{line}: 2,000 files, speed-up on copy of a zip",
        (zipping + copying) / ours,
        at_least=1,
        detail=detail,
    )
    unpacking = seconds(lambda: peers.pypsrp.execute_cmd(r"md C:\zip & tar.exe -xf C:\copied.bin -C C:\zip"))
    assert peers.windows.path(rf"C:\zip\{names[-1]}").exists()
    workspace = Workspace(machine)
    opening = seconds(lambda: workspace.open(Setup(source=tree)))
    assert peers.windows.path(rf"{workspace.folder}\src\{names[-1]}").exists()
    workspace.close()
    yield Figure(
        f"{line}: 2,000 files, speed-up on that zip once both are unpacked",
        (zipping + copying + unpacking) / (ours + opening),
        detail=f"{opening:.2f} s more to set up a cell; theirs {unpacking:.2f} s more for tar.exe",
    )


def _one_change(machine: Machine, peers: Peers, tree: Tree, changed: int, line: str) -> Figure:
    before = peers.proxy.sent + peers.proxy.received
    send_trees(machine, [tree])
    carried = peers.proxy.sent + peers.proxy.received - before
    detail = f"{carried} bytes on the wire, both ways, for {changed} random bytes"
    return Figure(
        f"{line}: KB beyond the change in a second sync",
        (carried - changed) / 1024,
        at_most=16,
        detail=detail,
    )
