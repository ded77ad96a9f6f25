"""Tells a step that failed because of Wine from one that would fail on Windows too.

A limit explains a failure only if strict.dll saw the step meet it, and each failed test ends on it.
"""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path, PureWindowsPath

from pydantic import TypeAdapter

from winlab.diagnosis.binaries.stock import is_known, is_stock
from winlab.errors import LabError
from winlab.guest.batch.wine import WAY_PAST
from winlab.machine.masking import Mask
from winlab.machine.wine.disk import Disk, Note
from winlab.results.failed_tests import loose_ends
from winlab.results.records import StepResult
from winlab.store.atomic import write_atomically
from winlab.toolchains.llvm.exports import windows_exports

_KEPT = ".wine.json"
_NOTES = TypeAdapter(list[Note])
_TAIL = 1 << 22

_EXCEPTIONS = range(0x80000000, 0xF0000000)
_REFUSED, _KILLED, _ENTRY_POINT_NOT_FOUND = 50, 0x40010004, 0xC0000139
_STUB_CALLED = r"0x80000100|-2147483392|2147483904"
_NO_PRIVILEGE = (
    r"(error|code)\W{0,3}1314\b|privilege (is )?not held|\b(sym|symbolic )links?\b|_symlink|islink"
)
_NOT_SUPPORTED = r"(error|code)\W{0,3}50\b|not supported|junction|reparse|mklink"
_NOT_IMPLEMENTED = r"WinError (120|-2147467263)\b|Call not implemented|0x80004001"
# Wine answers a kind of query that it does not know as if the caller had made it up.
_UNKNOWN_QUERY = r"WinError (1|50|87|124)\].*\bNtQuery\w+"
_TIME_OF_CREATION = r"\.st_(ctime|birthtime)|\bgetctime\b"
_NOT_LOADED = r"DLL load failed|Could not find module|WinError 126|0xC0000135|3221225781"
_NO_DLL = re.compile(r"Could not find module '([\w.-]+?)(?:\.dll)?'", re.IGNORECASE)
_UNSTARTABLE = {
    "x86": "{} is a 32-bit program, and this Wine has no 32-bit half (in Debian, wine32:i386)",
    "dotnet": "{} is a .NET program, and Wine has no .NET",
}
_WELL_LISTED = ("kernel32.dll", "advapi32.dll", "user32.dll", "ws2_32.dll")

# Where the report of one failed test begins, for pytest, unittest and CTest, and where it ends.
_FAILED_TEST = re.compile(
    r"^(?:_+ \S.* _+|(?:ERROR|FAIL): \w+ \(.*| *\d+/\d+ Test +#\d+: .*\*\*\*(?!Skipped|Not Run \(Dis).*)$",
    re.M,
)
_END_OF_TEST = re.compile(r"^(?:={3,}|-+\nRan \d+ test| *Start +\d+: |\d+% tests passed)", re.M)
_CHAINED = re.compile(r"^(.+)\n\n(?:The above exception was|During handling of the above)", re.M)


@dataclass(frozen=True)
class Limit:
    text: str
    shown_by: str  # a regular expression for the line on which a test ends
    exit_codes: Container[int] = ()  # of a process that it ends


_PLAIN = {  # by the kind of note
    "symlink": Limit("Wine makes no symbolic links", _NO_PRIVILEGE),
    "junction": Limit("Wine makes no junctions", _NOT_SUPPORTED),
    "mklink": Limit("Wine makes no symbolic links or junctions", f"{_NOT_SUPPORTED}|{_NO_PRIVILEGE}"),
    "ctrl-break": Limit(
        "Wine cannot send Ctrl-Break", rf"CTRL_BREAK|function kill|WinError 6\]|{_NOT_IMPLEMENTED}"
    ),
}


def review_step(
    disk: Disk, log: Path, exit_code: int, tests_failed: bool, mask: Mask
) -> tuple[int, list[str]]:
    """The exit code that a step would have had on Windows, and warnings. Its notes stay beside the log."""
    notes, line = disk.new_notes(), None
    if disk.short_of_memory() and exit_code:
        raise LabError("Linux ran out of memory, and killed a process", "Free some memory, or lower --jobs.")
    if exit_code == _KILLED:
        line = "a process was killed from outside, by a signal or a limit of Linux"
    elif not exit_code and (unlisted := list(_unlisted_imports(notes, disk))):
        notes.append(next((note for note in unlisted if note.kind == "made-up"), unlisted[0]))
        exit_code, line = _ENTRY_POINT_NOT_FOUND, _about_import(notes[-1])
    if line:
        with log.open("ab") as file:
            file.write(f"\r\nwinlab: {line}\r\n".encode())
    if not (exit_code or tests_failed):
        return 0, []
    write_atomically(
        log.with_suffix(_KEPT), _NOTES.dump_json([replace(note, path=mask.text(note.path)) for note in notes])
    )
    met = dict.fromkeys(limit.text for note in notes for limit in _limits_of(note, ""))
    return exit_code, [f"it met a limit of this lab: {text}" for text in met]


def _unlisted_imports(notes: Sequence[Note], disk: Disk) -> Iterator[Note]:
    """The functions that Wine has invented, and that no list of Windows' has. Not every list is whole."""
    for note in (note for note in notes if note.kind == "import" and not disk.is_toolchain(note.path)):
        library, _, function = note.name.partition("!")
        if function not in (listed := windows_exports(library := library.lower()) or ()):
            is_sure = listed and function[0] != "#" and (library in _WELL_LISTED or "-crt-" in library)
            yield replace(note, kind="made-up" if is_sure else "doubt")


def _about_import(note: Note) -> str:
    (library, _, function), binary = note.name.partition("!"), PureWindowsPath(note.path).name
    if note.kind == "doubt":
        return f"{binary} imports {function} from {library}, which Wine lacks and Windows may lack too"
    return (
        f"Windows would not load {binary}. The procedure entry point "
        f"{function} could not be located in the dynamic link library {library}."
    )


def limit_behind(step: StepResult, log: Path, evidence: Sequence[str]) -> str | None:
    """`evidence` is the lines that tell why the step failed."""
    if (notes := _notes_of(log)) is None:
        return None
    text = _tail(log)
    tests = list(_failed_tests(text))
    endings = ["\n".join(_ending(test)) for test in tests] or ["\n".join([*evidence, *_ending(text)])]
    limits = [limit for note in notes for limit in _limits_of(note, "\n".join(endings))]
    limits += [
        Limit(f"Wine has no {name}.dll", re.escape(name))
        for name in _NO_DLL.findall("\n".join(endings))
        if is_stock(f"{name.lower()}.dll") or is_known(f"{name.lower()}.dll")
    ]
    limits.append(Limit("Wine has not implemented a function that the step calls", _NOT_IMPLEMENTED))
    limits.append(Limit("Wine does not answer a query of the kernel that the step makes", _UNKNOWN_QUERY))
    limits.append(Limit("Wine does not keep the time at which a file was made", _TIME_OF_CREATION))
    codes = {step.exit_code, *(crash.code for crash in step.crashes if not tests)}
    if fatal := next(
        (limit.text for limit in limits if any(code in limit.exit_codes for code in codes)), None
    ):
        return f"{fatal}. {WAY_PAST}"
    found = [next((one.text for one in limits if re.search(one.shown_by, end, re.I)), "") for end in endings]
    explained = all(found) and not loose_ends(log, len(tests))
    return f"{'; '.join(dict.fromkeys(found))}. {WAY_PAST}" if explained else None


def refused_path(log: Path, evidence: Sequence[str]) -> str | None:
    """The path that was too long, if the failure names it."""
    paths = [note.path for note in _notes_of(log) or () if note.kind == "path"]
    text = "\n".join(evidence)
    of_cmd = re.search(r"(?m)^The system cannot find the (path|file) specified", text)  # which names nothing
    return next((path for path in paths if of_cmd or PureWindowsPath(path).name in text), None)


def absent_program(log: Path) -> str | None:
    """The last that the step tried to start, and that is on no PATH."""
    # Windows tries the line's first word, then its first two, and so on.
    names = [note.path for note in _notes_of(log) or () if note.kind == "absent" and " " not in note.path]
    return names[-1] if names else None


def _limits_of(note: Note, endings: str) -> Iterator[Limit]:
    kind, path, name = astuple(note)
    library = PureWindowsPath(path).name.lower()
    if kind in _PLAIN and not (kind == "symlink" and path.endswith("current")):  # pytest tries those
        yield _PLAIN[kind]
    elif kind == "program":
        shown_by = rf"\b{re.escape(name)}\b|(status|code)\W{{0,3}}{_REFUSED}\b"
        yield Limit(f"Wine has no working {name}", shown_by, [_REFUSED])
    elif kind in _UNSTARTABLE:
        shown_by = rf"(status|code|error)\W{{0,3}}{_REFUSED}\b|not supported|\b{re.escape(library)}\b"
        yield Limit(_UNSTARTABLE[kind].format(PureWindowsPath(path).name), shown_by, [_REFUSED])
    elif kind == "switch":
        yield Limit(
            f"this lab's find, findstr, sort or where lacks {name}", "on Wine this program takes only"
        )
    elif kind == "stream":
        yield Limit("Wine makes a file of its own for a stream of NTFS", re.escape(library))
    elif kind == "doubt":
        yield Limit(_about_import(note), re.escape(name), [_ENTRY_POINT_NOT_FOUND])
    elif kind == "dll":
        yield Limit(f"Wine has no {name}", _NOT_LOADED, [0xC0000135])
    elif kind == "stub" and (is_stock(library) or is_known(library)):
        yield Limit(f"Wine's {library} lacks {name or 'a function'}", _STUB_CALLED, _EXCEPTIONS)
    elif kind == "lookup" and re.search(shown_by := rf"\b{re.escape(name)}\b", endings):
        listed = windows_exports(library)
        if listed is None or name in listed:
            yield Limit(f"Wine's {library} lacks {name}", shown_by)


def _notes_of(log: Path) -> list[Note] | None:
    """None unless the step ran in the local lab's Wine."""
    kept = log.with_suffix(_KEPT)
    return _NOTES.validate_json(kept.read_bytes()) if kept.exists() else None


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL))
        return re.sub(r"\r|\x1b\[[\d;]*m", "", file.read().decode(errors="replace"))


def _failed_tests(text: str) -> Iterator[str]:
    between_frames = re.compile(r"^(?:_ )+_? *$", re.M)
    reports = _FAILED_TEST.split(between_frames.sub("", text))[1:]
    yield from (_END_OF_TEST.split(report)[0] for report in reports)
    if not reports:
        listed = re.findall(r"^(?:FAILED|ERROR) \S+::\S+(.*)$", text, re.M)
        one_line_each = text.partition("= FAILURES =")[2]
        yield from listed or re.findall(r"^\S.*\.py:\d+: (.*)$", one_line_each, re.M)


def _ending(report: str) -> list[str]:
    """The exception and those that led to it, or else the last line."""
    of_pytest = re.findall(r"^E +(.*)", report, re.M)
    return of_pytest or [*_CHAINED.findall(report), report.rstrip().rpartition("\n")[2]]
