"""From a log to the cause of its failure."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from types import MappingProxyType
from typing import Any, BinaryIO, ClassVar

from winlab.diagnosis import environment, fallback_evidence, fingerprint
from winlab.diagnosis.causes import NARROW, TEST_FAILED, UNKNOWN, WHEEL_MISSING
from winlab.diagnosis.environment import Clue, revealed_axes
from winlab.diagnosis.installers import Package, failed_package, installer_of, normalized
from winlab.diagnosis.messages import diagnostics, statuses
from winlab.diagnosis.reading.keywords import Keywords
from winlab.diagnosis.reading.passages import Evidence
from winlab.diagnosis.reading.scanner import Ends, read_passages
from winlab.diagnosis.reading.streams import read_blocks
from winlab.diagnosis.reading.threads import Thread, read_thread
from winlab.diagnosis.rules.fixes import known_break, listed, values_of_machine, values_of_match, write_fix
from winlab.diagnosis.rules.matches import Matches, keywords_for
from winlab.diagnosis.rules.ranking import RuleMatch, find
from winlab.diagnosis.rules.rule import Condition, ContextCondition
from winlab.diagnosis.rules.rulebook import Rulebook, load_rulebook

_QUOTED = 5
_END = 2**62  # the offset of the exit code: after everything in the log
_MOST_CLUES = 20_000
# What a machine lacks only matters because the installer found no wheel.
_SYMPTOMS = ("compiler-not-found", "build-tool-missing", "header-not-found", "library-not-found", UNKNOWN)

AskIndex = Callable[[Package, str | None, str], str | None]


@dataclass(frozen=True)
class Diagnosis:
    format: ClassVar[int] = 1
    cause: str
    evidence: tuple[Evidence, ...]
    fix: str | None
    fingerprint: str
    others: tuple[str, ...] = ()
    clues: Mapping[str, Clue] = field(default_factory=dict)
    package: Package | None = None  # that an installer was building, or looking for
    tool: str | None = None  # that raised the error
    symptom: str = UNKNOWN  # how the build broke, if the cause is that there was no wheel; else the cause
    subjects: frozenset[str] = frozenset()  # the headers, symbols, modules or exceptions that it is about
    shows_error: bool = True  # False if the text at most says that something failed
    broader: tuple[str, ...] = ()  # the causes that this one was split from
    aliases: tuple[
        str, ...
    ] = ()  # the fingerprints of vaguer readings, which an older winlab may have stored

    @property
    def environment(self) -> dict[str, str]:
        """The axes that the text reveals."""
        return revealed_axes(self.clues)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "cause": self.cause,
            "evidence": [evidence._asdict() for evidence in self.evidence],
            "fix": self.fix,
            "fingerprint": self.fingerprint,
            "environment": self.environment,
            "others": list(self.others),
            "package": self.package and self.package.requirement,
            "tool": self.tool,
        }


@dataclass(frozen=True)
class _Findings:
    """All that one pass over a text has found."""

    ranked: list[RuleMatch]
    lines: fallback_evidence.FallbackEvidence
    clues: list[Clue]
    text: str  # the whole of a short log; the two ends of a long one

    @property
    def has_cause(self) -> bool:
        return bool(self.ranked) and self.ranked[0].rule.cause != UNKNOWN


def diagnose_log(
    source: Path | BinaryIO,
    *,
    exit_code: int | None = None,
    axes: Mapping[str, str] = MappingProxyType({}),
    rules: Sequence[Path] = (),
    ask_index: AskIndex | None = None,
) -> Diagnosis:
    """`axes` are what is known of the machine, for the fix to name. `rules` are more files of rules."""
    if isinstance(source, Path):
        with source.open("rb") as stream:
            return diagnose_log(stream, exit_code=exit_code, axes=axes, rules=rules, ask_index=ask_index)
    rulebook, blocks = load_rulebook(rules), read_blocks(source)
    exit_code = None if exit_code is None else exit_code % 2**32
    start = list(islice(blocks, 2))
    if len(start) == 1 and exit_code is None and len((thread := read_thread(start[0])).posts) > 1:
        found = _read_thread(thread, rulebook)
    else:
        found = _read(chain(start, blocks), rulebook, exit_code)
    return _explained(_diagnosis(found, exit_code), found, rulebook, axes, ask_index)


def _read_thread(thread: Thread, rulebook: Rulebook) -> _Findings:
    """The reporter's failure and machine. Others' posts count only if the reporter quoted no error."""
    opening = _read([thread.opening], rulebook)
    theirs = opening if thread.opening == thread.by_reporter else _read([thread.by_reporter], rulebook)
    if opening.has_cause:
        return replace(opening, clues=theirs.clues, text=theirs.text)
    if theirs.ranked or theirs.lines.first_error or theirs.lines.tests:
        return theirs
    return _read([thread.on_windows], rulebook)


def _read(blocks: Iterable[bytes], rulebook: Rulebook, exit_code: int | None = None) -> _Findings:
    matches, lines, ends = Matches(rulebook.conditions), fallback_evidence.FallbackEvidence(), Ends()
    clues: list[Clue] = []
    keywords, common = _keywords(rulebook.conditions)
    for passage in read_passages(ends.watch(blocks), keywords, common):
        present = keywords.within(passage.text)
        for diagnostic in diagnostics.parse_diagnostics(passage):
            matches.add_diagnostic(diagnostic)
        if present & statuses.KEYWORDS:
            for diagnostic in diagnostics.parse_statuses(passage):
                matches.add_diagnostic(diagnostic)
        matches.add_texts(passage, present)
        lines.add(passage, present)
        if len(clues) < _MOST_CLUES:
            clues += environment.clues_in(passage, present)
    if exit_code is not None and statuses.is_exception(exit_code):
        matches.add_diagnostic(diagnostics.from_exit_code(exit_code, _END))
    whole = ends.passages()
    clues += (clue for each in whole for clue in environment.clues_in(each, keywords.within(each.text)))
    return _Findings(find(rulebook.rules, matches.of), lines, clues, "".join(each.text for each in whole))


def _diagnosis(found: _Findings, exit_code: int | None) -> Diagnosis:
    """All but the fix."""
    ranked, lines = found.ranked, found.lines
    evidence, identity = lines.best()
    of_text = fingerprint.of_text([*identity, f"exit {exit_code}" if exit_code not in (None, 1) else ""])
    if found.has_cause:
        cause, mark, tool = (
            ranked[0].rule.cause,
            fingerprint.of_match(ranked[0]),
            ranked[0].diagnostics[0].tool,
        )
        subjects = fingerprint.subjects_of_match(ranked[0])
    else:
        cause, mark, tool = TEST_FAILED if lines.tests else UNKNOWN, of_text, ""
        subjects = fingerprint.subjects_of_text(lines.subjects)
    quoted = _evidence(ranked[0]) if ranked and cause != TEST_FAILED else tuple(evidence)
    aliases = {of_text, *(fingerprint.of_match(each) for each in ranked if each.rule.cause != UNKNOWN)}
    diagnosis = Diagnosis(
        cause,
        quoted,
        None,
        mark,
        _others(ranked),
        environment.strongest(found.clues, (quoted[0].line if quoted else 0) or _END),
        _package(found, cause),
        tool if tool not in ("", "compiler", "windows") else lines.tool,
        cause,
        subjects,
        bool(ranked or lines.first_error or lines.tests),
        _broader(ranked) if cause in NARROW else (),
        tuple(sorted(aliases - {mark})),
    )
    is_symptom = cause in _SYMPTOMS and not (ranked and ranked[0].rule.root)
    has_failed = diagnosis.shows_error or lines.tells_of_failure
    if not (is_symptom and has_failed and diagnosis.package and diagnosis.package.is_sdist):
        return diagnosis
    others = tuple(each for each in (cause, *diagnosis.others) if each not in (UNKNOWN, WHEEL_MISSING))
    return replace(diagnosis, cause=WHEEL_MISSING, others=others, broader=(cause, *diagnosis.broader))


def _package(found: _Findings, cause: str) -> Package | None:
    if cause != WHEEL_MISSING:
        return failed_package(found.text)
    named = next((each for each in found.ranked[0].diagnostics if each.name), None)
    if not named:
        return None
    return Package(normalized(named.name), named.values.get("version"), installer_of(found.text))


def _broader(ranked: list[RuleMatch]) -> tuple[str, ...]:
    """The best reading that names none of the narrow causes."""
    causes = (each.rule.was or each.rule.cause for each in ranked)
    return (next((cause for cause in causes if cause not in NARROW), UNKNOWN),)


def _explained(
    diagnosis: Diagnosis,
    found: _Findings,
    rulebook: Rulebook,
    axes: Mapping[str, str],
    ask_index: AskIndex | None,
) -> Diagnosis:
    axes, package, text = {**diagnosis.environment, **axes}, diagnosis.package, found.text
    values = values_of_machine(axes, package, text)
    if ask_index and package and diagnosis.cause in (WHEEL_MISSING, "python-api-mismatch"):
        values["wheels"] = ask_index(package, values.get("python_version"), axes.get("arch", "x64")) or ""
    if known := known_break(
        diagnosis.symptom, axes, "\n".join([text, *(each.text for each in diagnosis.evidence)])
    ):
        fix: str | None = known.fix
    elif found.ranked and diagnosis.symptom != TEST_FAILED:
        best = found.ranked[0]
        fix = write_fix(rulebook.fix_of(best.rule), values_of_match(best, values), text)
    elif diagnosis.shows_error:
        error = found.lines.first_error
        values |= {"tests": listed(found.lines.tests), "assertion": found.lines.assertion}
        values |= {"tool": diagnosis.tool or "", "line": str(error.line) if error else ""}
        fix = write_fix(rulebook.fixes[diagnosis.symptom], values, text)
    else:
        fix = None
    if package and diagnosis.cause != diagnosis.symptom:
        values |= {
            "consequence": f", so {package.installer} built it from source, and that failed",
            "symptom": fix or "",
        }
        if not values.get("wheels"):
            values["only_binary"] = f"{values['install']} --only-binary {package.name} {package.name}"
        fix = write_fix(rulebook.fixes[WHEEL_MISSING], values, text)
    return replace(diagnosis, fix=fix)


@lru_cache(maxsize=2)
def _keywords(conditions: frozenset[Condition]) -> tuple[Keywords, frozenset[str]]:
    """All keywords, and those that only give context, which the lines around an error show too."""
    nearby = {
        condition
        for condition in conditions
        if isinstance(condition, ContextCondition) and condition.within != "log"
    }
    of_failures = diagnostics.KEYWORDS.union(
        statuses.KEYWORDS, fallback_evidence.KEYWORDS, *map(keywords_for, conditions - nearby)
    )
    of_circumstances = environment.KEYWORDS.union(*map(keywords_for, nearby))
    return Keywords(of_failures | of_circumstances), of_circumstances - of_failures


def _evidence(matched: RuleMatch) -> tuple[Evidence, ...]:
    """MSBuild repeats every error in its summary, so each subject is quoted once."""
    distinct: dict[tuple[str, ...], Evidence] = {}
    for each in matched.diagnostics:
        distinct.setdefault((each.code, each.file.lower(), each.name), each.evidence)
    quoted = [*list(distinct.values())[:_QUOTED], *(each.evidence for each in matched.context)]
    return tuple(sorted(dict.fromkeys(quoted), key=lambda evidence: evidence.line or _END))


def _others(ranked: list[RuleMatch]) -> tuple[str, ...]:
    """Causes that other lines point to, or that look the same; not vaguer readings of the same lines."""
    explained: set[Evidence] = set()
    causes: list[str] = []
    for matched in ranked:
        lines = {diagnostic.evidence for diagnostic in matched.diagnostics}
        if not lines <= explained:
            causes += [matched.rule.cause, *matched.rule.also]
        explained |= lines
    return tuple(cause for cause in dict.fromkeys(causes) if cause not in (causes[0], UNKNOWN))
