"""Keeps a run's folder up to date as its cells end."""

import threading
import time
from collections.abc import Sequence

from winlab.results.folder import RunFolder
from winlab.results.records import CellResult, RunResult
from winlab.run.journal import Journal

# Rewriting run.json after each of 10,000 cells would take longer than running them.
SHARE_OF_TIME = 0.05
CELLS_ALWAYS_WRITTEN = 200


class Recorder:
    def __init__(self, folder: RunFolder, run: RunResult, order: Sequence[str]) -> None:
        self._folder, self._run, self._order = folder, run, order
        self._results = {cell.id: cell for cell in run.cells}
        self._started = time.monotonic()
        self._next_write = 0.0
        self._lock = threading.Lock()

    def add(self, result: CellResult) -> None:
        self._folder.write_cell(result)
        if result.status != "error":  # `--resume` tries such a cell again, from where it was
            Journal(self._folder.of_cell(result.id)).discard()
        with self._lock:
            self._results[result.id] = result
        if len(self._order) <= CELLS_ALWAYS_WRITTEN or time.monotonic() >= self._next_write:
            self.write()

    def write(self, cost: float | None = None) -> RunResult:
        with self._lock:
            began = time.monotonic()
            run = self._run.model_copy(
                update={
                    "cells": tuple(self._results[cell] for cell in self._order if cell in self._results),
                    "pending": tuple(cell for cell in self._order if cell not in self._results),
                    "seconds": round(self._run.seconds + began - self._started, 3),
                    "cost": self._run.cost if cost is None else round((self._run.cost or 0) + cost, 4),
                }
            )
            self._folder.write(run)
            self._next_write = began + (time.monotonic() - began) / SHARE_OF_TIME
            return run
