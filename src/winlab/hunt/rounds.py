"""How many rounds a search has left, and how long they may take."""

import time
from collections.abc import Callable, Sequence
from statistics import mean

from winlab.results.bisects import Probe
from winlab.waits import Wait


def rounds_for(suspects: int, jobs: int) -> int:
    """If no probe is skipped."""
    rounds = 1
    while (jobs + 1) ** rounds < suspects:
        rounds += 1
    return rounds


class Rounds:
    """Until a round has been timed, the steps of the `ends` stand in for one."""

    def __init__(self, axis: str, ends: Sequence[Probe], clock: Callable[[], float] = time.monotonic) -> None:
        self.wait = Wait(f"Bisecting {axis}", unit="rounds", forecast=self._seconds_left)
        self._guess = mean(sum(step.seconds for run in end.runs for step in run.steps) for end in ends)
        self._clock, self._since = clock, clock()
        self._took: list[float] = []

    def begin(self, suspects: int, jobs: int) -> None:
        self.wait.total, self._since = self.wait.done + rounds_for(suspects, jobs), self._clock()

    def end(self, probes: Sequence[Probe]) -> None:
        if not all(probe.reused for probe in probes):
            self._took.append(self._clock() - self._since)
        self.wait.advance()

    def _seconds_left(self) -> float:
        each = mean(self._took) if self._took else self._guess
        return each * ((self.wait.total or 0) - self.wait.done) - min(self._clock() - self._since, each)
