"""Locks between threads and processes, which say so when another winlab holds one."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock, Timeout

from winlab.home import home
from winlab.waits import Wait

_wanted: Counter[Path] = Counter()  # by threads of this process
_counting = threading.Lock()


@contextmanager
def locked(name: str | Path, doing: str) -> Iterator[None]:
    """`name` is a lock in WINLAB_HOME, or a file. `doing` ends "Waiting for another winlab, which is"."""
    path = name if isinstance(name, Path) else home("locks") / f"{name}.lock"
    lock = FileLock(path)
    with _counting:
        _wanted[path] += 1
        first = _wanted[path] == 1  # or else one of our own threads shows what goes on
    try:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            with Wait(f"Waiting for another winlab, which is {doing}") if first else nullcontext():
                lock.acquire()
        yield
    finally:
        lock.release()
        with _counting:
            _wanted[path] -= 1
