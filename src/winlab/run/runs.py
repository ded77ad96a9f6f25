"""A whole run: its folder, its cells and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from winlab.images.portable.resolver import Resolver
from winlab.labs.money import Metered
from winlab.plan.cell import Cell
from winlab.results.durations import read_durations, remember_durations
from winlab.results.folder import OWN_NAMES, RunFolder, create_folder, new_run_id
from winlab.results.records import CellResult, RunResult
from winlab.run.context import Context
from winlab.run.execution import execute
from winlab.run.inputs import inputs_of, keep_inputs
from winlab.run.pipeline import result_of
from winlab.run.prepare import Prepared
from winlab.run.progress import Progress
from winlab.run.recorder import Recorder
from winlab.run.secrets import secrets_of
from winlab.run.source import Sources


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    jobs: int | None = None
    max_cost: float | None = None  # US dollars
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
    sources = options.sources or Sources(
        [out / name for name in OWN_NAMES] if out else [], options.progress.note
    )
    _check_inputs(prepared.cells, sources)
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
    )
    return _go_on(prepared, folder, run, replace(options, sources=sources))


def resume_run(folder: RunFolder, options: Options, lab: str | None = None) -> RunResult:
    """Attach to the steps that still run, and do the cells that never ended or ended as `error`."""
    run = folder.read()
    inputs, prepared = inputs_of(folder, lab or run.lab)
    finished = {cell.id: cell for cell in run.cells if cell.status != "error"}
    sources = Sources([folder.path / name for name in OWN_NAMES], options.progress.note, inputs.sources)
    _check_inputs([cell for cell in prepared.cells if cell.id not in finished], sources)
    options = replace(options, sources=sources, resolver=Resolver(say=options.progress.note, keep=True))
    return _go_on(prepared, folder, run.model_copy(update={"cells": tuple(finished.values())}), options)


def _check_inputs(cells: Sequence[Cell], sources: Sources) -> None:
    ready = [cell for cell in cells if cell.status == "ready"]
    for cell in ready:
        secrets_of(cell)
    for source in dict.fromkeys(cell.source for cell in ready):
        sources.snapshot(source)


def _go_on(prepared: Prepared, folder: RunFolder, run: RunResult, options: Options) -> RunResult:
    lab, progress = prepared.lab, options.progress
    finished = {cell.id for cell in run.cells}
    left = [cell for cell in prepared.cells if cell.id not in finished]
    ready = [cell for cell in left if cell.status == "ready"]
    judged = [
        result_of(cell, status=cell.status, reason=cell.reason) for cell in left if cell.status != "ready"
    ]
    run = run.model_copy(update={"cells": (*run.cells, *judged)})
    recorder = Recorder(folder, run, [cell.id for cell in prepared.cells])
    resolver = options.resolver or Resolver(say=progress.note)
    context = Context(run.name, lab, folder, resolver, options.sources or Sources(), progress)
    spent_before = lab.spent() if isinstance(lab, Metered) else 0
    durations, interrupted, cost = read_durations(run.name, run.lab), False, None

    def record(result: CellResult) -> None:
        if not context.interrupted.is_set():  # Ctrl-C also reaches uv and git, whose failure is no result
            recorder.add(result)
            progress.ended(result)

    with folder.held():
        for cell in ready:
            (folder.path / "cells" / cell.id / "result.json").unlink(missing_ok=True)
        recorder.write()
        progress.started([cell.id for cell in ready])
        progress.timed({cell.id: sum(durations[cell.id].values()) for cell in ready if cell.id in durations})
        try:
            if options.dask:
                from winlab.run.dask import execute_on_dask

                cost = execute_on_dask(ready, context, record, durations, options.jobs, options.dask, run.lab)
            else:
                execute(ready, context, record, durations, options.jobs, options.max_cost)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            if not options.keep_lab:
                lab.close()
        if isinstance(lab, Metered) and not options.dask:
            cost = lab.spent() - spent_before
        run = recorder.write(cost)
    remember_durations(run)
    if interrupted:
        raise InterruptedRunError(run)
    return run
