"""How long the rest of a run may take. It is told the time, and reads no clock."""

from collections.abc import Iterable, Mapping
from statistics import median


class TimeLeft:
    """A cell counts from when it has its layers and its machine: those have waits of their own."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.earlier: Mapping[str, float] = {}  # the seconds that each cell's steps took the last time
        self.unfinished = set(cells)
        self._since: dict[str, float] = {}
        self._took: list[float] = []
        self._overheads: list[float] = []

    def began(self, cell: str, now: float) -> None:
        self._since.setdefault(cell, now)

    def ended(self, cell: str, now: float, in_steps: float) -> None:
        self.unfinished.discard(cell)
        if (since := self._since.pop(cell, None)) is not None and in_steps:
            self._took.append(now - since)
            self._overheads.append(max(now - since - in_steps, 0))

    def seconds(self, now: float, at_a_time: int) -> float | None:
        """None with nothing to go by: no cell at work, none that has been timed, or all overdue."""
        like = self._took or list(self.earlier.values())
        if not (like and self._since):
            return None
        usual, overhead = median(like), min(self._overheads, default=0)
        left = []
        for cell in self.unfinished:
            whole = self.earlier[cell] + overhead if cell in self.earlier else usual
            left.append(max(whole - (now - self._since.get(cell, now)), 0))
        return max(sum(left) / max(at_a_time, 1), *left) or None
