"""A whole run: its folder, its cells and its result."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from winlab.errors import InputError
from winlab.labs.github.lab import GitHubLab, runs_by_default
from winlab.labs.lab import Metered
from winlab.machine.local import NATIVE
from winlab.planning.cell import Cell
from winlab.results.durations import read_durations, remember_durations
from winlab.results.folder import RunFolder, create_folder, new_run_id
from winlab.results.records import CellResult, RunResult
from winlab.runner.cell.context import Context
from winlab.runner.cell.journal import Journal
from winlab.runner.cell.secrets import secrets_of
from winlab.runner.cell.verdict import Verdict
from winlab.runner.inputs import inputs_of, keep_inputs
from winlab.runner.prepare import Prepared
from winlab.runner.progress import Progress
from winlab.runner.scheduling.threads import execute_in_threads
from winlab.runner.source.snapshots import Sources
from winlab.toolchains.resolver import Resolver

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


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    jobs: int | None = None
    max_cost: float | None = None  # US dollars
    incremental: bool = False  # never for a sweep, a bisect or a replay
    dask: str | None = None  # the address of a Dask scheduler, to use instead of threads
    progress: Progress = field(default_factory=Progress)
    # Runs that share these see the same packages and the same source.
    resolver: Resolver | None = None
    sources: Sources | None = None
    listed: bool = True  # False for a part of a sweep or a bisect, which `last` must never mean
    keep_lab: bool = False  # leave the lab's machines warm; the caller closes it


class InterruptedRunError(KeyboardInterrupt):
    """Ctrl-C, with the results so far."""

    def __init__(self, run: RunResult) -> None:
        super().__init__()
        self.run = run


def start_run(prepared: Prepared, options: Options) -> RunResult:
    """Run `prepared.cells`. Bad input is refused before the run has a folder."""
    matrix, out = prepared.matrix, options.out
    sources = options.sources or Sources()
    check_inputs(prepared, prepared.cells, replace(options, sources=sources))
    run_id = new_run_id()
    folder = create_folder(run_id, out, options.listed)
    keep_inputs(folder, prepared, sources)
    run = RunResult(
        name=matrix.name,
        id=run_id,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        matrix=str(matrix.path),
        lab=prepared.lab_name,
        folder=str(folder.path),
        incremental=options.incremental,
    )
    return _go_on(prepared, folder, run, replace(options, sources=sources))


def resume_run(folder: RunFolder, options: Options, lab: str | None = None) -> RunResult:
    """Attach to the steps that still run, and do the cells that never ended or ended as `error`."""
    run = folder.read()
    inputs, prepared = inputs_of(folder, lab or run.lab)
    finished = {cell.id: cell for cell in run.cells if cell.status != "error"}
    sources = Sources(inputs.sources)
    options = replace(options, sources=sources, resolver=Resolver(keep=True))
    check_inputs(prepared, [cell for cell in prepared.cells if cell.id not in finished], options, folder)
    return _go_on(prepared, folder, run.model_copy(update={"cells": tuple(finished.values())}), options)


def check_inputs(
    prepared: Prepared, cells: Sequence[Cell], options: Options, resumed: RunFolder | None = None
) -> None:
    ready, lab = [cell for cell in cells if cell.status == "ready"], prepared.lab
    for cell in () if isinstance(lab, GitHubLab) else ready:  # which has the repository's secrets instead
        secrets_of(cell)
    for source in dict.fromkeys(cell.source for cell in ready):
        (options.sources or Sources()).snapshot(source)
    if ready and isinstance(lab, GitHubLab):
        from winlab.runner.github.batches import clear_for_github

        if options.incremental:
            fix = "Leave out --incremental and --watch, or use another lab."
            raise InputError("GitHub's runners keep no folder for an incremental run", fix)
        if options.dask or options.max_cost is not None:
            fix = (
                "Leave out --executor and --max-cost. GitHub schedules the jobs, and has budgets of its own."
            )
            raise InputError("the github lab takes neither Dask nor a cap on cost", fix)
        clear_for_github(lab, prepared, ready, resumed)


def _with_way_out(result: CellResult, cell: Cell, lab: str) -> CellResult:
    """Points a cell that Wine cannot judge to real Windows."""
    if result.status != "unavailable" or lab != "local" or NATIVE:
        return result
    return result if not runs_by_default(cell) else result.model_copy(update={"other_lab": "github"})


def _go_on(prepared: Prepared, folder: RunFolder, run: RunResult, options: Options) -> RunResult:
    lab, progress = prepared.lab, options.progress
    finished = {cell.id for cell in run.cells}
    left = [cell for cell in prepared.cells if cell.id not in finished]
    ready = [cell for cell in left if cell.status == "ready"]
    judged = [Verdict(cell.status, cell.reason).result_of(cell) for cell in left if cell.status != "ready"]
    by_id = {cell.id: cell for cell in left}
    judged = [_with_way_out(result, by_id[result.id], run.lab) for result in judged]
    run = run.model_copy(update={"cells": (*run.cells, *judged)})
    recorder = Recorder(folder, run, [cell.id for cell in prepared.cells])
    resolver = options.resolver or Resolver(keep=run.incremental)  # a new tool would discard the build tree
    context = Context(
        run.name, lab, folder, resolver, options.sources or Sources(), progress, run.incremental
    )
    spent_before = lab.spent() if isinstance(lab, Metered) else 0
    durations, interrupted, cost = read_durations(run.name, run.lab), False, None

    def record(result: CellResult) -> None:
        if not context.interrupted.is_set():  # Ctrl-C also reaches uv and git, whose failure is no result
            result = _with_way_out(result, by_id[result.id], run.lab)
            recorder.add(result)
            progress.ended(result)

    with folder.held():
        for cell in ready:
            (folder.path / "cells" / cell.id / "result.json").unlink(missing_ok=True)
        recorder.write()
        progress.started([cell.id for cell in ready])
        progress.timed({cell.id: sum(durations[cell.id].values()) for cell in ready if cell.id in durations})
        try:
            if ready and isinstance(lab, GitHubLab):
                from winlab.runner.github.batches import Batches

                Batches(lab, context, record, options.jobs).execute(ready)
            elif options.dask:
                from winlab.runner.scheduling.dask import execute_on_dask

                cost = execute_on_dask(ready, context, record, durations, options.jobs, options.dask, run.lab)
            else:
                execute_in_threads(ready, context, record, durations, options.jobs, options.max_cost)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            if not options.keep_lab:
                lab.close()
        if isinstance(lab, Metered) and not options.dask:
            cost = lab.spent() - spent_before
        run = recorder.write(cost)
    if not run.incremental:
        remember_durations(run)
    if interrupted:
        raise InterruptedRunError(run)
    return run
