"""Whether a failure that `expect` names is all that failed."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from winlab.diagnosis.causes import TEST_FAILED, UNKNOWN
from winlab.diagnosis.diagnose import diagnose_log
from winlab.results.failed_tests import FailedTest, failed_tests, loose_ends
from winlab.results.records import Failure, StepResult

_MOST_NAMED = 5
_ASSERTION = re.compile(r"AssertionError|^(?:E +)?assert ", re.MULTILINE)
_OF_A_PROCESS = re.compile(r"returncode|subprocess|exit_?code|system\(")
_FAILURES_TO_LOAD = ("dll-not-found", "dll-entry-point-missing", "arch-mismatch")


def what_else_failed(
    expected: str, failure: Failure, failed: Sequence[StepResult], folder: Path
) -> str | None:
    """In words. `failure` has the expected cause, and is of the first of the `failed` steps."""
    others: list[str] = []
    for name in _others(expected, failure, failed, folder):
        if len(others) == _MOST_NAMED:
            return f"{', '.join(others)} and more"
        others += [] if name in others else [name]
    return ", ".join(others) or None


def _others(expected: str, failure: Failure, failed: Sequence[StepResult], folder: Path) -> Iterator[str]:
    def has_cause(source: Path | io.BytesIO, exit_code: int | None = None) -> bool:
        found = diagnose_log(source, exit_code=exit_code)
        causes = {found.cause, *found.broader}
        causes |= {TEST_FAILED} if found.cause == UNKNOWN and not exit_code else set()
        # Only the inspection of the binaries can tell why one did not load.
        return expected in causes or bool(failure.inspection and found.cause in _FAILURES_TO_LOAD)

    def is_expected(test: FailedTest, step: StepResult, alone: bool) -> bool:
        if test.text and has_cause(io.BytesIO(test.text.encode(errors="replace"))):
            return True
        if not test.text and expected in (TEST_FAILED, UNKNOWN):
            return True
        if _ASSERTION.search(test.text) and not _OF_A_PROCESS.search(test.text):
            return False
        # The cause of the only test that failed may stand elsewhere in the log. A crash came after the test.
        return alone and step is failed[0] and not step.exit_code >> 16

    for step in failed:
        tests = list(failed_tests(folder, step))
        alone = len({test.id for test in tests}) == 1
        yield from (test.id for test in tests if not is_expected(test, step, alone))
        if expected not in (TEST_FAILED, UNKNOWN) and (more := loose_ends(folder / step.log, len(tests))):
            yield more
        if step is not failed[0] and (
            step.timed_out or not (tests or has_cause(folder / step.log, step.exit_code))
        ):
            yield f"the step {step.name}"
