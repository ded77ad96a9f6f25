"""What WINLAB_HOME holds, and how to make it hold less."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from winlab.errors import InputError
from winlab.home import home
from winlab.results.folder import RunFolder
from winlab.results.listing import BISECTS, RUNS
from winlab.waits import Wait

# Each pattern names things that winlab can make again. History, image records and rules are never touched.
CACHES = {
    "layers and sources": ["trees/*"],
    "copies for cells": ["wine/*/drive_c/wl/pool/*"],
    "the matrices' `caches`": ["wine/*/drive_c/wl/caches/*"],
    "probes for later bisects": ["probes/*"],
    "downloads": ["downloads/*", "git/*", "uv", "conda", "drafts/*"],
}
RESULTS = "runs"


@dataclass(frozen=True)
class Use:
    what: str
    size: int  # bytes


def disk_use() -> list[Use]:
    counted: set[int] = set()
    with _measuring():
        uses = [Use(what, sum(_size(path, counted) for path in _paths(what))) for what in (*CACHES, RESULTS)]
        return [*uses, Use("Wine, images, history and the rest", _size(home(), counted))]


def free_disk(days: float, runs: bool) -> int:
    """Remove what has not been used for `days`. Returns the bytes freed."""
    for listing in (RUNS, BISECTS):
        if busy := next((name for name, folder in listing.folders() if RunFolder(folder).in_use()), None):
            raise InputError(f"the {listing.kind} {busy} is going on", "Wait until it has ended.")
    before, oldest = _total(), time.time() - days * 86400
    baked = {path.name for path in home().glob("wine/*/drive_c/wl/pinned/*")}
    paths = [path for what in ([*CACHES, RESULTS] if runs else CACHES) for path in _paths(what)]
    old = [path for path in paths if path.name not in baked and path.stat().st_mtime < oldest]
    with Wait("Freeing disk space") as wait:
        for path in wait.over(old, "folders"):
            if path.exists() and path.stat().st_mtime < oldest:  # a run may have begun to use it meanwhile
                _remove(path)
    return before - _total()


def _measuring() -> Wait:
    return Wait("Measuring WINLAB_HOME", "disk")


def _total() -> int:
    with _measuring():
        return _size(home(), set())


def _paths(what: str) -> list[Path]:
    return [
        path
        for pattern in CACHES.get(what, ["runs/*", "bisects/*"])
        for path in home().glob(pattern)
        if path.is_dir()
    ]


def _remove(folder: Path) -> None:
    """Out of sight first, so that half a tree is never taken for a whole one."""
    doomed = home("drafts") / f"removed-{os.urandom(4).hex()}"
    folder.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)


def _size(folder: Path, counted: set[int]) -> int:
    """Hard links count once."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                details = os.lstat(os.path.join(parent, name))  # noqa: PTH118 (several times faster)
            except FileNotFoundError:
                continue
            if details.st_ino not in counted:
                counted.add(details.st_ino)
                total += details.st_size
    return total
