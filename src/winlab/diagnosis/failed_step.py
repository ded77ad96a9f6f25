"""The diagnosis of a cell's failed step: from its log, the binary that did not load, and what it lacks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from winlab.catalog.load import load_catalog
from winlab.diagnosis.binaries.failed_step import inspection_of
from winlab.diagnosis.causes import NARROW
from winlab.diagnosis.compiler_errors import NOTHING_COMPILED, first_compiler_error
from winlab.diagnosis.diagnose import diagnose_log
from winlab.diagnosis.wine_limits import absent_program, limit_behind, refused_path
from winlab.planning.cell import Cell, Needs
from winlab.results.records import Evidence, Failure, StepResult
from winlab.toolchains.cuda.limits import limit_of_cuda
from winlab.toolchains.llvm.limits import limit_met
from winlab.toolchains.msvc.limits import limit_of_msvc

_FAILURES_TO_LOAD = ("dll-not-found", "dll-entry-point-missing", "arch-mismatch", "unknown")
_LACKS = ("unknown", "build-tool-missing", "build-dependency-missing")
_NO_PROGRAM = re.compile(r"'([\w.+-]+?)(?:\.exe)?' is not recognized as an internal", re.IGNORECASE)
_UNIX_PATH = re.compile(
    r"""(?:No such file|not found|cannot find).*['"](/(?:dev|proc|tmp|etc|usr|bin|var)\b.*)['"]"""
)
_LONG_PATH = (
    "Stock Windows stops at paths of 260 characters, and at 248 for folders; this one has {}. Shorten it, or "
    "set `machine: {{long-paths: true}}`, which helps Python but not cl, link or MSBuild."
)
_NO_MODULE = re.compile(r"python\.exe: No module named (\w+)")


@dataclass(frozen=True)
class StepDiagnosis:
    cause: str
    fingerprint: str
    failure: Failure
    broader: tuple[str, ...]  # the causes that this one was split from
    limit: str | None  # of the toolset or of Wine, if the step failed because of one, and the way past it


def diagnose_step(
    cell: Cell, step: StepResult, run_folder: Path, before: Sequence[StepResult] = ()
) -> StepDiagnosis:
    log = run_folder / step.log
    found, inspection = diagnose_log(log, exit_code=step.exit_code, axes=cell.axes), inspection_of(log)
    cause, fix, others = found.cause, found.fix, found.others
    inspected = inspection and inspection["cause"]
    may_not_load = any(each in _FAILURES_TO_LOAD for each in (cause, *found.broader))
    if inspection and inspected and (may_not_load or inspected == "vc-runtime-too-old"):
        cause, fix, others = inspection["cause"], inspection["fix"], ()  # the files tell more than Windows
    lines, toolset = [text for _, text in found.evidence], cell.needs.toolset
    if cause in _LACKS and "[WinError 2]" in "".join(lines) and (program := absent_program(log)):
        lines.append(f"'{program}' is not recognized as an internal command")  # as cmd would have said
    limit = limit_met(lines, toolset.name, log) if toolset and toolset.family == "llvm" else None
    limit = limit_of_msvc(lines, toolset.name) if toolset and toolset.family == "msvc" else limit
    limit = limit or (None if cause == cell.expected else limit_of_cuda(log, cell.needs))
    limit = limit or (None if step.timed_out else limit_behind(step, log, lines))
    if cause in ("unknown", "path-too-long") and (path := refused_path(log, lines)):
        cause, fix = "path-too-long", _LONG_PATH.format(len(path))
    if cause == "unknown" and step.exit_code == 3 and not found.evidence[1:] and toolset:
        fix = "A program that calls abort(), as a failed assert does, ends with 3."
    builds = (each for each in reversed(before) if first_compiler_error(run_folder / each.log))
    if NOTHING_COMPILED in "".join(lines) and (build := next(builds, None)):
        hidden = diagnose_step(cell, build, run_folder)
        limit, fix = hidden.limit, f"The step {build.name} went on after an error. {hidden.failure.fix or ''}"
    failure = Failure(
        step=step.name,
        evidence=tuple(Evidence(line=line, text=text) for line, text in found.evidence),
        fix=(cause in _LACKS and _what_to_add(lines, cell.needs)) or fix,
        others=others,
        inspection=inspection,
        aliases=found.aliases,
    )
    broader = (found.cause, *found.broader) if cause in NARROW else ()
    return StepDiagnosis(cause, found.fingerprint, failure, broader, limit)


def _what_to_add(lines: list[str], needs: Needs) -> str | None:
    for line in lines:
        if found := _NO_PROGRAM.search(line):
            return _for_program(found[1].lower(), needs)
        if found := _UNIX_PATH.search(line):
            return (
                f"Windows has no {found[1]}. Ask for such places, as with os.devnull or tempfile in Python."
            )
        if found := _NO_MODULE.search(line):
            return f"This cell's Python has no {found[1]}. Add its package to the matrix's `pip`."
    return None


def _for_program(name: str, needs: Needs) -> str:
    if re.fullmatch(r"(python|pip)[\d.]*|py|pytest", name) and not needs.python:
        return "This cell has no Python. Give the matrix a `python` axis."
    if re.fullmatch(r"python[\d.]+|py", name):
        return f"Write `python`: this cell's has no other name, such as {name}."
    if name in load_catalog().tools:
        return f"Add {name} to the matrix's `tools`."
    return (
        f"This cell has no {name}. A step runs in cmd, not sh, with the programs of Windows "
        "and of the matrix's `toolset`, `pip`, `conda` and `tools`."
    )
