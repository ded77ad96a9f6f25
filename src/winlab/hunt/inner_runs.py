"""Runs that are part of a bisect or a sweep."""

from winlab.results.listing import RUNS
from winlab.results.records import RunResult
from winlab.run.prepare import Prepared
from winlab.run.runs import InterruptedRunError, Options, start_run


def start_inner_run(prepared: Prepared, options: Options) -> RunResult:
    """Stored in `options.out`, and then taken off the list of runs, so that `last` never means it."""
    try:
        run = start_run(prepared, options)
    except InterruptedRunError as interruption:
        RUNS.remove(interruption.run.id)
        raise
    RUNS.remove(run.id)
    return run
