"""Which tests failed in a step: from its JUnit file, or else from what its test runner printed.

An id is spelled as in the runner's JUnit file, so adding `junit:` to a step changes no failure's identity.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from winlab.results.folder import file_in
from winlab.results.junit import LONGEST_NAME, JunitError, read_cases
from winlab.results.records import StepResult

MOST_TESTS = 20_000
_LONGEST_TEXT = 1 << 16
_BLOCK = 1 << 20

_CUES = (b"FAIL", b"ERROR", b"UNEXPECTED", b"___", b"===", b"Test ", b"[ RUN", b"---- ")
# Colours, the indent of MSBuild and pip, and the test's number from `ctest -V`.
_DECORATION = re.compile(r"\x1b\[[\d;]*m|^\d+[:>] |^\s+|\s+$")
_NODE = r"(?P<node>[^\s:\[]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)"
_PYTEST = (
    re.compile(
        rf"(?:\[gw\d+\] \[ *\d+%\] )?(?:SUBFAIL\S*(?: \(.*?\))?|FAILED|ERROR) {_NODE}(?: - (?P<text>.*))?$"
    ),
    re.compile(rf"{_NODE} (?:FAILED|ERROR)(?: +\[ *[\d/ %]+\])?$"),
)
_PYTEST_PART = re.compile(r"=+ (.*) =+$")
_PYTEST_TITLE = re.compile(r"_+ (?!_ )(?:ERROR (?:at \w+ of|collecting) )?(.+?) _+$")
_PYTEST_SUBTEST = re.compile(r" [\[(].*")
_PYTEST_TOTAL = re.compile(r"(?:=+ )?\d+ \w+(?:, \d+ [\w ]+)* in [\d.]+s\b")
_PYTEST_STOPPED = re.compile(r"INTERNALERROR>|!+ (?:_pytest\.outcomes\.Exit|KeyboardInterrupt)\b")
_UNITTEST = re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)( [\[(].*)?$")
_CTEST = re.compile(
    r"\d+/\d+ +Test +#\d+: (.+?) \.*(?: +(Passed)|\*\*\*(Skipped|Not Run \(Disabled\))?|Exit code)"
)
_GTEST = re.compile(r"\[ (RUN     | FAILED ) \] ([\w/]+)\.([\w/]+)")
_CARGO = re.compile(r"test (\S+) \.\.\. (FAILED)$|---- (\S+) stdout ----$")
_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")


@dataclass(frozen=True)
class FailedTest:
    id: str
    text: str  # what the runner said of it; empty if nothing


def failed_tests(run_folder: Path, step: StepResult) -> Iterator[FailedTest]:
    """A test that failed twice, as in its call and its teardown, may come twice."""
    found = False
    # `junit:` may be a pattern. All its files lie in one folder.
    if step.junit and (first := file_in(run_folder, step.junit)):
        top = next((each for each in first.parents if re.fullmatch(r"junit-\d+", each.name)), None)
        for path in sorted(filter(Path.is_file, top.rglob("*"))) if top else [first]:
            with suppress(JunitError):
                for case in (case for case in read_cases(path) if case.broke):
                    found = True
                    yield FailedTest(case.id, f"{case.message}\n{case.text}".strip())
    if not found and step.exit_code and (log := file_in(run_folder, step.log)):
        yield from _in_log(log)


def loose_ends(log: Path, told: int) -> str | None:
    """What else pytest says went wrong, beyond the `told` failures that could be read one by one."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LONGEST_TEXT))
        lines = [_DECORATION.sub("", line) for line in file.read().decode(errors="replace").splitlines()]
    if any(map(_PYTEST_STOPPED.match, lines)):
        return "pytest itself, which stopped early"
    total = next((line for line in reversed(lines) if _PYTEST_TOTAL.match(line)), "")
    count = sum(map(int, re.findall(r"(\d+) (?:failed|errors?)\b", total)))
    return "tests that its log does not name" if count > max(told, 1) else None


def failed_test_ids(run_folder: Path, steps: Iterable[StepResult]) -> tuple[str, ...]:
    """Sorted."""
    return tuple(sorted({test.id for step in steps for test in failed_tests(run_folder, step)})[:MOST_TESTS])


def _in_log(log: Path) -> Iterator[FailedTest]:
    reader = _Reader()
    for line, start, end in _lines_with_a_cue(log):
        reader.read(line, start, end)
    reader.close(log.stat().st_size)
    with log.open("rb") as file:
        for name, start, end, summary in reader.tests():
            file.seek(max(start, end - _LONGEST_TEXT))
            text = file.read(end - file.tell()).decode(errors="replace")
            yield FailedTest(name[:LONGEST_NAME], text.strip() or summary)


def _lines_with_a_cue(log: Path) -> Iterator[tuple[str, int, int]]:
    """Each with the offsets of its start and its end."""
    offset = 0
    with log.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            starts = set()
            for cue in _CUES:
                at = block.find(cue)
                while at >= 0:
                    starts.add(block.rfind(b"\n", 0, at) + 1)
                    at = block.find(cue, block.find(b"\n", at) + 1 or len(block))
            for start in sorted(starts):
                end = block.find(b"\n", start) + 1 or len(block)
                if end - start < 4 * LONGEST_NAME:
                    line = _DECORATION.sub("", block[start:end].decode(errors="replace").rstrip())
                    yield line.strip(), offset + start, offset + end
            offset += len(block)


class _Reader:
    """A test's section of the log runs from its title to the next title."""

    def __init__(self) -> None:
        self._failed: dict[str, tuple[str, str]] = {}  # the title of its section and its summary, by id
        self._sections: dict[str, list[tuple[int, int]]] = {}
        self._titles: list[str] = []  # of pytest's failures, which it may list nowhere else
        self._open: tuple[str, int] | None = None
        self._pytest_part = ""
        self._has_nodes = False

    def read(self, line: str, start: int, end: int) -> None:
        if found := _PYTEST_PART.match(line):
            self._pytest_part = found[1]
            self.close(start)
        elif self._pytest_part in ("FAILURES", "ERRORS"):  # what a test printed there names no other test
            if found := _PYTEST_TITLE.match(line):
                self._titles.append(found[1])
                self._begin(found[1], start, end, again=True)
        elif found := _PYTEST[0].match(line) or _PYTEST[1].match(line):
            self._has_nodes = True
            name, title = _of_node(found["node"])
            self._failed[name] = title, found.groupdict().get("text") or ""
        else:
            self._read_others(line, start, end)

    def _read_others(self, line: str, start: int, end: int) -> None:
        if found := _UNITTEST.match(line):
            name = f"{found[2].removesuffix(f'.{found[1]}')}::{found[1]}{_ADDRESS.sub('', found[3] or '')}"
            self._failed[name] = name, ""
            self._begin(name, start, end)
        elif found := _CTEST.match(line):
            self._failed.pop(found[1], None)  # with --repeat, the last run counts
            if found[2] or found[3]:
                self.close(start)
            else:
                self._failed[found[1]] = found[1], ""
                # Its line says how a test that crashed ended.
                self._begin(found[1], start, start if "***Exception" in line or "Exit code" in line else end)
        elif found := _GTEST.match(line):
            name = f"{found[2]}::{found[3]}"
            if "FAILED" in found[1]:
                self._failed[name] = name, ""
                self.close(start)
            else:
                self._begin(name, start, end)
        elif found := _CARGO.match(line):
            if found[2]:
                self._failed[found[1]] = found[1], ""
            else:
                self._begin(found[3], start, end)
        elif line.startswith("The following tests FAILED"):
            self.close(start)

    def close(self, offset: int) -> None:
        if self._open:
            self._sections.setdefault(self._open[0], []).append((self._open[1], offset))
        self._open = None

    def tests(self) -> Iterator[tuple[str, int, int, str]]:
        """Each one's id, section and summary. Its teardown and its subtests have sections of their own."""
        failed = self._failed if self._has_nodes else self._failed | {t: (t, "") for t in self._titles}
        titles = Counter(title for title, _ in failed.values())  # two files may have a test of one name
        for title in set(self._titles) - titles.keys():
            if (test := _PYTEST_SUBTEST.sub("", title)) != title:
                self._sections.setdefault(test, []).extend(self._sections[title])
        for name, (title, summary) in failed.items():
            sections = self._sections.get(title) if titles[title] == 1 else None
            yield from ((name, start, end, summary) for start, end in sections or [(0, 0)])

    def _begin(self, title: str, start: int, body: int, again: bool = False) -> None:
        self.close(start)
        if not again:
            self._sections.pop(title, None)
        self._open = title, body


def _of_node(node: str) -> tuple[str, str]:
    """The id of one of pytest's tests, and the title of its section."""
    path, bracket, parameters = node.partition("[")
    file, *names = path.split("::")
    module = re.sub(r"[\\/]", ".", file.removesuffix(".py"))
    if not names:  # it could not be collected
        return module, file.replace("\\", "/")
    name = f"{'.'.join([module, *names[:-1]])}::{names[-1]}"
    return name + bracket + parameters, ".".join(names) + bracket + parameters
