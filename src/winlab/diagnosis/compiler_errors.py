"""Finds a compiler's error in the log of a step that passed, as after an optional extension failed."""

from functools import cache
from pathlib import Path

from winlab.diagnosis.messages import diagnostics
from winlab.diagnosis.reading.keywords import Keywords
from winlab.diagnosis.reading.passages import Evidence
from winlab.diagnosis.reading.scanner import read_passages

NOTHING_COMPILED = "the build installed no compiled module"  # says the step that `init` writes


def first_compiler_error(log: Path) -> Evidence | None:
    with log.open("rb") as stream:
        passages = read_passages(stream, _keywords())
        found = (each for passage in passages for each in diagnostics.parse_diagnostics(passage))
        return next((each.evidence for each in found if each.is_error), None)


@cache
def _keywords() -> Keywords:
    return Keywords(diagnostics.KEYWORDS)
