"""Reads some of a tree's files as the archive that `guest.archives.pack` would write, without writing it."""

import io
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

from winlab.guest.archives import ending


class Packed(io.RawIOBase):
    def __init__(self, note: object, folder: Path, names: Iterable[str]) -> None:
        found = {name: (folder / name).stat() for name in names}
        self._paths = [folder / name for name in found]
        self._starts = [0, *accumulate(details.st_size for details in found.values())]
        self._ending = ending(note, [(name, one.st_size, int(one.st_mtime)) for name, one in found.items()])
        self._position = 0
        self.size = self._starts[-1] + len(self._ending)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        """From one file at a time."""
        number = bisect_right(self._starts, self._position) - 1
        within, room = self._position - self._starts[number], memoryview(buffer)
        if number == len(self._paths):
            count = len(piece := self._ending[within : within + len(room)])
            room[:count] = piece
        else:
            with self._paths[number].open("rb") as file:
                file.seek(within)
                count = file.readinto(room[: self._starts[number + 1] - self._position])
            if not count:
                raise OSError(f"{self._paths[number]} has changed")
        self._position += count
        return count
