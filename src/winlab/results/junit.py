"""The JUnit files that steps write. They come from the code under test, so nothing in them is trusted."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from xml.parsers import expat

Outcome = Literal["passed", "failed", "error", "skipped"]

LONGEST_NAME = 1000
LONGEST_TEXT = 8000
_LONGEST_TAG = 8 << 20  # expat holds a whole tag in memory
_DEEPEST = 100
_CHUNK = 1 << 18

_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_WORST_LAST = ("passed", "skipped", "error", "failed")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""")
# Test runners copy coloured output into their files, though XML 1.0 forbids it even as a reference.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
    r"|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bcefBCEF]|1[\da-fA-F]);"
)


class JunitError(Exception):
    """The file is unreadable from here on. The cases that came before it stand."""


@dataclass(frozen=True)
class Case:
    classname: str
    name: str
    seconds: float = 0.0
    outcome: Outcome = "passed"
    message: str = ""
    text: str = ""

    @property
    def id(self) -> str:
        return self.name if self.classname in ("", self.name) else f"{self.classname}::{self.name}"

    @property
    def broke(self) -> bool:
        return self.outcome in ("failed", "error")


def read_cases(path: Path) -> Iterator[Case]:
    """The test cases in a file of any size. Raises JunitError after the last one that can be read."""
    reader = _Reader()
    try:
        for text in _texts(path):
            reader.feed(text)
            yield from reader.take()
        reader.finish()
    except (JunitError, OSError, expat.ExpatError) as error:
        yield from reader.take()
        raise JunitError(getattr(error, "strerror", None) or str(error)) from None
    yield from reader.take()


def _texts(path: Path) -> Iterator[str]:
    """Decoded here, because expat knows none of the East Asian code pages."""
    with path.open("rb") as file:
        head = file.read(4096)
    encoding: str = json.detect_encoding(head)
    if encoding == "utf-8" and (declared := _DECLARED.match(head)):
        with suppress(LookupError, UnicodeError):
            if b"<?xml".decode(declared[1].decode(), "replace") == "<?xml":
                encoding = codecs.lookup(declared[1].decode()).name
    with path.open(encoding=encoding, errors="replace") as file:
        while text := file.read(_CHUNK):
            yield _FORBIDDEN.sub("", text + file.readline(_CHUNK))


class _Reader:
    def __init__(self) -> None:
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._open: list[tuple[str, str]] = []  # each element's tag and name
        self._case: Case | None = None
        self._of_a_suite = False
        self._done: list[Case] = []
        self._fed = 0

    def feed(self, text: str) -> None:
        data = text.encode()
        self._parser.Parse(data, False)
        self._fed += len(data)
        if self._fed - self._parser.CurrentByteIndex > _LONGEST_TAG:
            raise JunitError("it holds a tag of several megabytes")

    def finish(self) -> None:
        self._parser.Parse(b"", True)

    def take(self) -> list[Case]:
        done, self._done = self._done, []
        return done

    def _refuse_doctype(self, *_: object) -> None:
        raise JunitError("it has a DOCTYPE, which JUnit files never need")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in ("testsuites", "testsuite"):
            raise JunitError(f"it starts with <{tag[:40]}>, not with <testsuites> or <testsuite>")
        if len(self._open) == _DEEPEST:
            raise JunitError("it is nested too deeply")
        name = attributes.get("name", "")[:LONGEST_NAME]
        if tag == "testcase":
            classname = attributes.get("classname", self._open[-1][1])[:LONGEST_NAME]
            not_run = attributes.get("status") in ("notrun", "disabled")  # GoogleTest and CTest
            self._case = Case(classname, name, _seconds(attributes), "skipped" if not_run else "passed")
        elif not self._case and tag in ("error", "failure"):  # of a whole suite, as when its set-up fails
            self._case, self._of_a_suite = Case("", self._open[-1][1] or "the suite"), True
        if self._case and tag in _OUTCOMES:
            outcome = max(self._case.outcome, _OUTCOMES[tag], key=_WORST_LAST.index)
            message = self._case.message or attributes.get("message", "")[:LONGEST_NAME]
            self._case = replace(self._case, outcome=outcome, message=message)
        self._open.append((tag, name))

    def _text(self, text: str) -> None:
        if not self._case or len(self._case.text) == LONGEST_TEXT:
            return
        tag = self._open[-1][0]
        # CTest leaves <failure> empty, and has the reason in the output.
        if tag in _OUTCOMES or (self._case.broke and tag in ("system-out", "system-err")):
            self._case = replace(self._case, text=(self._case.text + text)[:LONGEST_TEXT])

    def _end(self, tag: str) -> None:
        self._open.pop()
        if self._case and (tag == "testcase" or (self._of_a_suite and tag in _OUTCOMES)):
            self._done.append(self._case)
            self._case, self._of_a_suite = None, False


def _seconds(attributes: dict[str, str]) -> float:
    with suppress(ValueError):
        seconds = float(attributes.get("time", "0"))
        if math.isfinite(seconds) and seconds > 0:
            return seconds
    return 0.0
