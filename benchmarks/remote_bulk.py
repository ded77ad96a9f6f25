"""200 MB that do not compress, up and down over WinRM, with no delay on the line."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, seconds
from benchmarks.remote_peers import host_at, scratch_tree
from winlab.machine.sync import send_trees
from winlab.machine.workspace import Setup, Workspace

SIZE = 200_000_000


def measure() -> Iterator[Figure]:
    return compare(0, SIZE)


def compare(milliseconds: int, their_size: int) -> Iterator[Figure]:
    """winlab's time includes packing, hashing on both sides and masking. The others' rates are
    taken over `their_size` bytes, once their far side runs."""
    content = os.urandom(SIZE)
    tree = scratch_tree("benchmark", {"large.bin": content})
    try:
        with host_at(milliseconds) as (machine, peers), tempfile.TemporaryDirectory() as scratch:
            sample = peers.windows.write(r"C:\sample.bin", content[:their_size])
            workspace, secrets = Workspace(machine), [peers.endpoint.password]
            up = seconds(lambda: send_trees(machine, [tree]))
            workspace.open(Setup(source=tree))
            down = seconds(lambda: workspace.collect("files", ["*.bin"], Path(scratch, "files"), secrets))
            assert Path(scratch, "files", "large.bin").read_bytes() == content
            workspace.close()
            rivals = (
                ("upload", up, "pypsrp's copy", peers.pypsrp_copy(sample, warm=True), 1),
                ("upload", up, "pywinrm's bare Send", peers.pywinrm_send(their_size), 0.8),
                (
                    "download",
                    down,
                    "pypsrp's fetch",
                    peers.pypsrp_fetch(r"C:\sample.bin", Path(scratch, "f")),
                    1,
                ),
                ("download", down, "pywinrm's bare Receive", peers.pywinrm_receive(their_size), 0.8),
            )
    finally:
        shutil.rmtree(tree.folder)
    for way, ours, rival, theirs, target in rivals:
        our_rate, their_rate = SIZE / ours / 1e6, their_size / theirs / 1e6
        detail = f"{our_rate:.1f} MB/s; theirs {their_rate:.1f} MB/s"
        yield Figure(
            f"{milliseconds} ms: {way} rate against {rival}",
            our_rate / their_rate,
            at_least=target,
            detail=detail,
        )
