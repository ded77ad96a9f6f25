"""The records in `run.json`, and how any stored record is read.

Keys are only ever added, with a default, so that old files still open.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from winlab.errors import InputError, Place

FORMAT = 1
REQUIREMENTS = "the requirements"  # the step that a cell fails in if its `pip` or `conda` does not resolve

R = TypeVar("R", bound="Record")
Status = Literal["passed", "failed", "reproduced", "skipped", "unavailable", "error"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Artifact(Record):
    path: str
    sha256: str
    size: int = 0


class Frame(Record):
    """One call on a crashed thread's stack. A Python frame has no module or offset."""

    module: str | None = None
    offset: int | None = None
    function: str | None = None
    file: str | None = None  # relative to the source, if it lies there
    line: int | None = None

    def __str__(self) -> str:
        if not self.function:
            return f"{self.module}+{self.offset or 0:#x}"
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.function} at {place}" if place else f"{self.function} in {self.module}"


class Crash(Record):
    """A process of a step that died of an exception."""

    program: str
    code: int
    name: str  # STATUS_ACCESS_VIOLATION
    module: str | None = None
    offset: int | None = None
    modules: tuple[str, ...] = ()
    minidump: str | None = None
    stack: tuple[Frame, ...] = ()  # innermost first
    python_stack: tuple[Frame, ...] = ()


class StepResult(Record):
    name: str
    exit_code: int
    seconds: float
    log: str
    timed_out: bool = False
    junit: str | None = None
    crashes: tuple[Crash, ...] = ()
    junit_failures: int = 0  # tests that failed in its JUnit files

    @property
    def failed(self) -> bool:
        return bool(self.exit_code or self.junit_failures)


class Evidence(Record):
    line: int
    text: str


class Failure(Record):
    """Why a cell failed: the step, and the lines of its log that tell."""

    step: str
    evidence: tuple[Evidence, ...] = ()
    fix: str | None = None
    others: tuple[str, ...] = ()
    tests: tuple[str, ...] | None = None  # that failed, in any step; None if the first release wrote this
    steps: tuple[str, ...] = ()  # that failed: `step`, and any that ran `always` after it
    inspection: dict[str, Any] | None = None  # what `winlab inspect --json` says, after a failed import
    aliases: tuple[str, ...] = ()  # fingerprints that an older winlab may have given this failure


class CellResult(Record):
    id: str
    axes: dict[str, str]
    status: Status
    reason: str | None = None
    observed: dict[str, str] = {}
    cause: str | None = None
    fingerprint: str | None = None
    bundle: str | None = None
    left_out: tuple[str, ...] = ()  # files of the source that the bundle lacks, since they may be private
    steps: tuple[StepResult, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    expected: str | None = None
    unexpected: bool = False
    failure: Failure | None = None
    source: dict[str, str] = {}  # tree (a hash of its files), and where known commit, url and dirty
    packages: dict[str, str] = {}  # "pip:numpy" or "conda:zlib" -> version
    layers: dict[str, str] = {}  # layer name -> the key of its tree
    machine: str | None = None
    other_lab: str | None = None  # `github`, for a cell that is unavailable under Wine and could run there
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()  # what its owner should know even if it passed
    incremental: bool = False  # it ran in a folder that earlier runs may have built in

    @property
    def as_expected(self) -> bool:
        return self.status in ("passed", "reproduced", "skipped") and not self.unexpected


class RunResult(Record):
    format: int = FORMAT
    name: str
    id: str
    started: str  # ISO 8601, UTC
    seconds: float = 0.0
    matrix: str = ""  # the file as it was named on the command line
    lab: str = "local"
    folder: str = ""  # where the run was stored
    cost: float | None = None  # US dollars
    incremental: bool = False
    pending: tuple[str, ...] = ()  # cells that have not ended: the run goes on, or was interrupted
    cells: tuple[CellResult, ...] = ()

    @property
    def all_skipped(self) -> bool:
        return all(cell.status == "skipped" for cell in self.cells)

    @property
    def exit_status(self) -> int:
        if any(cell.status == "failed" or cell.unexpected for cell in self.cells):
            return 1
        return (
            3 if self.pending or self.all_skipped or not all(cell.as_expected for cell in self.cells) else 0
        )


def read_record(model: type[R], file: Path, kind: str) -> R:
    """The record, with `folder` set to where it lies now."""
    with readable(file, kind):
        document = json.loads(file.read_bytes())
        refuse_newer(document["format"], model.model_fields["format"].default, kind, Place(str(file)))
        return model.model_validate(document | {"folder": str(file.parent.absolute())})


def refuse_newer(written: int, known: int, kind: str, place: Place) -> None:
    if written > known:
        raise InputError(f"a newer winlab wrote this {kind}", "Upgrade winlab.", place)


@contextmanager
def readable(file: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        fix = f"Name a {kind}'s folder."
        raise InputError(f"this is not a readable {kind}", fix, Place(str(file))) from None
