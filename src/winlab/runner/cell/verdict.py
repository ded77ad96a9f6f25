"""What a cell's steps decide: which of them run, and how the cell ends."""

import traceback
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from winlab.diagnosis.failed_step import diagnose_step
from winlab.errors import LabError, RequirementError, UnavailableError, WinlabError
from winlab.machine.masking import Mask
from winlab.planning.cell import Cell, Step
from winlab.results.failed_tests import failed_test_ids
from winlab.results.folder import RunFolder
from winlab.results.records import REQUIREMENTS, CellResult, Failure, Status, StepResult
from winlab.runner.cell.expectation import what_else_failed
from winlab.runner.cell.journal import Journal
from winlab.runner.cell.secrets import masked_for
from winlab.spec.passwords import hide_passwords
from winlab.store.files import fix_for


@dataclass(frozen=True)
class Verdict:
    """How a cell ends. Each field is one of its `CellResult`."""

    status: Status
    reason: str | None = None
    cause: str | None = None
    fingerprint: str | None = None
    failure: Failure | None = None
    unexpected: bool = False

    def result_of(self, cell: Cell, **seen: Any) -> CellResult:
        axes = {axis: hide_passwords(value) for axis, value in cell.axes.items()}
        seen["warnings"] = tuple(dict.fromkeys([*cell.warnings, *seen.get("warnings", ())]))
        return CellResult(id=cell.id, axes=axes, expected=cell.expected, **vars(self), **seen)


def failed_steps(cell: Cell, done: Sequence[StepResult]) -> list[StepResult]:
    forgiven = {step.name for step in cell.steps if step.continue_on_error}
    return [step for step in done if step.failed and step.name not in forgiven]


def first_failure(cell: Cell, done: Sequence[StepResult]) -> StepResult | None:
    return next(iter(failed_steps(cell, done)), None)


def is_due(step: Step, cell: Cell, done: Sequence[StepResult]) -> bool:
    return step.always or first_failure(cell, done) is None


def judge(cell: Cell, done: Sequence[StepResult], run_folder: Path) -> Verdict:
    failed = first_failure(cell, done)
    if failed is None and cell.expected:
        return Verdict("passed", f"{cell.expected} was expected, but it passed", unexpected=True)
    if failed is None:
        return Verdict("passed")
    found = diagnose_step(cell, failed, run_folder, done[: done.index(failed)])
    reason = f"{failed.name} {ending(failed)}"
    if found.limit:
        return Verdict("unavailable", f"{reason}: {found.limit}")
    reproduced = cell.expected in (found.cause, *found.broader) and not failed.timed_out
    if cell.expected and not reproduced:
        reason += f"; {cell.expected} was expected"
    steps = failed_steps(cell, done)
    if reproduced and (others := what_else_failed(str(cell.expected), found.failure, steps, run_folder)):
        reproduced, reason = False, f"{reason}; {cell.expected} was expected, but not the failure of {others}"
    failure = found.failure.model_copy(
        update={"tests": failed_test_ids(run_folder, done), "steps": tuple(step.name for step in steps)}
    )
    return Verdict("reproduced" if reproduced else "failed", reason, found.cause, found.fingerprint, failure)


def judge_requirements(error: RequirementError, cell: Cell, journal: Journal, folder: RunFolder) -> Verdict:
    """They fail as a step with a log, so they are diagnosed, reported and compared like any other failure."""
    log, mask = journal.folder / "winlab-requirements.log", Mask(masked_for(cell, ()))
    log.write_text(mask.text(f"{error}\n"), "utf-8")
    step = StepResult(name=REQUIREMENTS, exit_code=1, seconds=0, log=folder.relative(log))
    journal.note(steps=(*journal.so_far.steps, step))
    return replace(judge(cell, journal.so_far.steps, folder.path), reason=mask.text(error.message))


def judge_error(error: Exception, cell_folder: Path, secrets: Collection[str]) -> Verdict:
    """For whatever went wrong outside the user's steps."""
    mask = Mask(secrets)
    if isinstance(error, OSError) and (fix := fix_for(error)):
        error = LabError(str(error), fix)
    if isinstance(error, WinlabError | OSError):
        return Verdict(
            "unavailable" if isinstance(error, UnavailableError) else "error", mask.text(str(error))
        )
    trace = "".join(traceback.format_exception(error))
    (cell_folder / "winlab-bug.txt").write_text(mask.text(trace), "utf-8")
    return Verdict(
        "error", f"winlab failed with {type(error).__name__}; see winlab-bug.txt in the cell's folder"
    )


def ending(step: StepResult) -> str:
    if step.timed_out:
        return f"timed out after {step.seconds:.0f} s"
    if not step.exit_code:
        tests = "1 failed test" if step.junit_failures == 1 else f"{step.junit_failures} failed tests"
        return f"exited with 0, but its JUnit file has {tests}"
    return f"exited with {step.exit_code:#010x}" if step.exit_code >> 16 else f"exited with {step.exit_code}"
