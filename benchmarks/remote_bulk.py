"""200 MB that do not compress, up and down over WinRM, with no delay on the line."""

import os
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, seconds
from benchmarks.remote_peers import Peers, host_at, scratch_tree
from winlab.machine.client import Machine
from winlab.machine.sync import send_trees
from winlab.machine.workspace import Setup, Workspace

SIZE = 200_000_000
TARGETS = {
    ("upload", "pypsrp's copy"): 1,
    ("upload", "pywinrm's bare Send"): 0.8,
    ("download", "pypsrp's fetch"): 1,
    ("download", "pywinrm's bare Receive"): 0.8,
}


def measure() -> Iterator[Figure]:
    # With no delay the processors set the pace, and single rounds differ by a quarter.
    return compare(0, SIZE, rounds=5)


def compare(milliseconds: int, their_size: int, rounds: int = 1) -> Iterator[Figure]:
    with host_at(milliseconds) as (machine, peers):
        rates = [_round(machine, peers, their_size) for _ in range(rounds)]
    for (way, rival), target in TARGETS.items():
        ratios = sorted(each[way] / each[rival] for each in rates)
        ours, theirs = (statistics.median(each[name] for each in rates) / 1e6 for name in (way, rival))
        yield Figure(
            f"{milliseconds} ms: {way} rate against {rival}",
            statistics.median(ratios),
            at_least=target,
            detail=f"{ratios[0]:.2f} to {ratios[-1]:.2f}; {ours:.1f} MB/s, theirs {theirs:.1f} MB/s",
        )


def _round(machine: Machine, peers: Peers, their_size: int) -> dict[str, float]:
    """Bytes a second. winlab's time includes packing, hashing on both sides and masking. The others' rates
    are taken over `their_size` bytes, once their far side runs."""
    content = os.urandom(SIZE)
    tree = scratch_tree("benchmark", {"large.bin": content})
    sample = peers.windows.write(r"C:\sample.bin", content[:their_size])
    workspace, secrets = Workspace(machine), [peers.endpoint.password]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            rates = {
                "upload": SIZE / seconds(lambda: send_trees(machine, [tree])),
                "pypsrp's copy": their_size / peers.pypsrp_copy(sample, warm=True),
                "pywinrm's bare Send": their_size / peers.pywinrm_send(their_size),
            }
            workspace.open(Setup(source=tree))
            down = seconds(lambda: workspace.collect("files", ["*.bin"], Path(scratch, "files"), secrets))
            assert Path(scratch, "files", "large.bin").read_bytes() == content
            workspace.close()
            return rates | {
                "download": SIZE / down,
                "pypsrp's fetch": their_size / peers.pypsrp_fetch(r"C:\sample.bin", Path(scratch, "f")),
                "pywinrm's bare Receive": their_size / peers.pywinrm_receive(their_size),
            }
    finally:
        shutil.rmtree(tree.folder)
