"""What an inspection finds: each way in which an import goes wrong, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal

from winlab.diagnosis.binaries import stock
from winlab.diagnosis.messages.demangle import demangle

FORMAT = 1

Kind = Literal["architecture", "debug", "not-found", "damaged", "old-runtime", "export", "copies"]

# The gravest first: a wrong architecture or a debug build explains whatever else is missing.
CAUSES: dict[Kind, str | None] = {
    "architecture": "arch-mismatch",
    "debug": "debug-release-mix",
    "not-found": "dll-not-found",
    "damaged": "dll-not-found",
    "old-runtime": "vc-runtime-too-old",
    "export": "dll-entry-point-missing",
    "copies": None,
}


@dataclass(frozen=True)
class Problem:
    kind: Kind
    dll: str
    chain: tuple[str, ...]  # from the inspected binary to the one that imports `dll`
    text: str
    fix: str
    symbols: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    delayed: bool = False  # it strikes at the first call, and not at the start

    @property
    def stops_loading(self) -> bool:
        return CAUSES[self.kind] is not None and not self.delayed


@dataclass(frozen=True)
class Inspection:
    binary: str
    machine: str
    problems: tuple[Problem, ...]  # the gravest first
    redistributable: tuple[str, ...]  # DLLs that only the Visual C++ redistributable would supply
    found: dict[str, str]  # each other DLL, and its path, or "Windows" or "Python"

    @property
    def fatal(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.stops_loading]

    @property
    def cause(self) -> str | None:
        return CAUSES[self.fatal[0].kind] if self.fatal else None

    @property
    def missing(self) -> list[str]:
        lacking = (problem for problem in self.fatal if problem.kind != "architecture")
        return list(dict.fromkeys(name for problem in lacking for name in problem.symbols or [problem.dll]))

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "binary": self.binary,
            "cause": self.cause,
            "machine": self.machine,
            "missing": self.missing,
            "fix": " ".join((self.fatal[0].text, self.fatal[0].fix)) if self.fatal else None,
            "problems": [vars(problem) for problem in self.problems],
            "redistributable": list(self.redistributable),
            "found": self.found,
        }


_NAMED = 3


@dataclass(frozen=True)
class Dependency:
    """One binary's import of one DLL."""

    dll: str
    symbols: tuple[str, ...]
    chain: tuple[str, ...]
    delayed: bool
    linker: tuple[int, ...] = ()  # the importer's

    @property
    def name(self) -> str:
        """As the loader compares it."""
        return self.dll.lower() if "." in self.dll else f"{self.dll.lower()}.dll"


def _problem(
    kind: Kind,
    need: Dependency,
    text: str,
    fix: str,
    paths: Sequence[PurePath] = (),
    symbols: Sequence[str] = (),
) -> Problem:
    return Problem(
        kind, need.dll, need.chain, text, fix, tuple(symbols), tuple(map(str, paths)), need.delayed
    )


def not_found(need: Dependency, on_ignored_path: Sequence[PurePath], nearby: Sequence[PurePath]) -> Problem:
    importer, python = need.chain[-1], stock.PYTHON.fullmatch(need.name)
    if python and python["debug"]:
        text = f"{importer} was built for a debug interpreter: it needs {need.dll}."
        return _problem("debug", need, text, "Build without _DEBUG and --debug, or run it in python_d.exe.")
    if stock.is_debug_runtime(need.name):
        text = f"{importer} is a debug build: it needs {need.dll}, which only Visual Studio installs."
        return _problem("debug", need, text, "Build it in Release, with /MD in place of /MDd.")
    if on_ignored_path:
        fix = (
            "It is on PATH, which Python has not searched for DLLs since 3.8. Before the import, call "
            f'os.add_dll_directory(r"{on_ignored_path[0].parent}").'
        )
    elif nearby:
        fix = f"There is one in {nearby[0].parent}, which is not searched. Copy it beside {need.chain[0]}."
        if need.chain[0].lower().endswith(".pyd"):
            fix += " Or give that folder to os.add_dll_directory: since 3.8, Python does not search PATH."
    elif python and need.chain[0].lower().endswith(".exe"):
        fix = f"It embeds Python, so put the folder of {need.dll} on PATH, or the program beside it."
    elif python:
        fix = "Use the Python that it was built for, or build it for this one."
    else:
        fix = stock.origin_of(need.name) or f"Put it beside {need.chain[0]}, or make its folder searched."
    text = f"{importer} needs {need.dll}, which is not found."
    return _problem("not-found", need, text, fix, [*on_ignored_path, *nearby])


def wrong_architecture(need: Dependency, path: PurePath, found: str, wanted: str) -> Problem:
    text = f"{need.chain[-1]} is built for {wanted}, but the {path.name} that it gets is built for {found}."
    return _problem("architecture", need, text, "Build or install both for the same architecture.", [path])


def wrongly_tagged(path: PurePath, found: str, tagged: str) -> Problem:
    text = f"{path.name} is named for {tagged} Python, but built for {found}."
    return Problem("architecture", path.name, (), text, f"Build it with the {tagged} compiler and linker.")


def damaged(need: Dependency, path: PurePath, reason: str) -> Problem:
    text = f"{need.chain[-1]} needs {need.dll}, but {path} is no valid DLL: {reason}."
    return _problem("damaged", need, text, "Install or build it again.", [path])


def lacks_exports(
    need: Dependency, path: PurePath, symbols: Sequence[str], better: PurePath | None
) -> Problem:
    listed = ", ".join(demangle(symbol).signature for symbol in symbols[:_NAMED])
    more = f" and {len(symbols) - _NAMED} more" if len(symbols) > _NAMED else ""
    fix = f"Use the version of {need.dll} that {need.chain[-1]} was linked against, or link it again."
    if better:
        fix = f"The copy in {better.parent} would do, but this one comes first. Remove or replace this one."
    text = f"{path} lacks {listed}{more}, which {need.chain[-1]} imports."
    return _problem("export", need, text, fix, [path], symbols)


def old_runtime(need: Dependency, path: PurePath, symbols: Sequence[str], linker: tuple[int, ...]) -> Problem:
    """`linker` is the runtime's. Without `symbols`, it is std::mutex that breaks."""
    built, found = (".".join(map(str, version)) for version in (need.linker, linker))
    harm = f"lacks {demangle(symbols[0]).signature}" if symbols else "crashes on its std::mutex"
    text = f"{need.chain[-1]} was built with MSVC {built}, but {path} is of MSVC {found} and {harm}."
    fix = f"Give it the Visual C++ runtime {built} or later, and remove older copies that are found first."
    if not symbols:
        fix += " Or compile it with /D_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR."
    return _problem("old-runtime", need, text, fix, [path], symbols)


def copies(need: Dependency, paths: Sequence[PurePath]) -> Problem:
    others = ", ".join(str(path.parent) for path in paths[1:])
    text = f"{need.dll} is taken from {paths[0].parent}, but is also in {others}."
    return _problem("copies", need, text, "Keep one: a process gets whichever it loads first.", paths)
