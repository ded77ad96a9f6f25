"""`winlab run`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import winlab
from winlab.cli.options import AsJson, Jobs, LabName, MatrixFile, MaxCost, Only, Out
from winlab.cli.output import follow
from winlab.errors import InputError


class Executor(StrEnum):
    threads = "threads"
    dask = "dask"


def command(
    matrix: MatrixFile = Path("matrix.yml"),
    lab: LabName = None,
    out: Out = None,
    only: Only = None,
    jobs: Jobs = None,
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help="Go on with a run: its folder, its id, or `last`.")
    ] = None,
    max_cost: MaxCost = None,
    executor: Annotated[Executor, typer.Option(help="What runs the cells.")] = Executor.threads,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The Dask scheduler, for --executor dask.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run every cell of a matrix. A failure does not stop the rest.

    Exits with 0 if all is as expected, 1 if a cell failed, 2 for bad input, and 3 if a cell could not be run.

    \b
    Example:
      winlab run matrix.yml --only python=3.11 --out results
    """
    if resume and (only or out):
        raise InputError("a resumed run keeps its cells and its folder", "Leave out --only and --out.")
    if (executor == "dask") != bool(scheduler):
        raise InputError("--executor dask and --scheduler go together", "Give both, or neither.")
    if resume:
        start = partial(winlab.resume, resume)
    else:
        start = partial(winlab.run, matrix, only=only or (), out=out)
    follow(
        lambda progress: start(lab=lab, jobs=jobs, max_cost=max_cost, scheduler=scheduler, progress=progress),
        as_json,
    )
