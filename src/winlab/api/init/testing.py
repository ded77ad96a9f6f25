"""How a Python project is tested, and what its tests need."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from winlab.api.init.commands import Command, TestSettings
from winlab.api.init.metadata import TEST_NAMES, Metadata, read_text
from winlab.api.init.runners import EMPTY_FOLDER, NotCarriedError, Runners
from winlab.errors import InputError
from winlab.toolchains.packages.pip.requirements import read_requirements

_REQUIREMENT_FILES = (
    "requirements/test*.txt",
    "test*/requirements.txt",
    "requirements[-_]test*.txt",
    "test*[-_]requirements.txt",
)
_FOR_DEVELOPERS = ("requirements/dev*.txt", "requirements[-_]dev*.txt", "dev*[-_]requirements.txt")
_PLUGINS = {
    "--cov": "pytest-cov",
    "-n": "pytest-xdist",
    "--numprocesses": "pytest-xdist",
    "--timeout": "pytest-timeout",
}
_FIXTURES = {"benchmark": "pytest-benchmark", "mocker": "pytest-mock", "subtests": "pytest-subtests"}
_OFTEN_UNDECLARED = {"hypothesis", "mock", "numpy", "pytest", "setuptools"}
_NOT_FOR_TESTS = re.compile(
    r"docs?|lint|typing|mypy|flake8|cibuildwheel|tox.*|pre-commit|twine|pip|uv|codecov|coveralls"
    r"|sphinx.*|furo|ruff|black|isort|pylint|pyright"
)


@dataclass(frozen=True)
class Tests:
    commands: tuple[Command, ...]
    extras: tuple[str, ...]
    requirements: tuple[str, ...]
    writes_junit: bool  # if pytest is asked to
    may_import_the_source: bool  # whose package then needs the compiled modules too

    @property
    def new_folders(self) -> set[str]:
        return {command.cwd for command in self.commands} & {EMPTY_FOLDER}


def find_tests(metadata: Metadata, declared: Iterable[TestSettings]) -> Tests | None:
    """By the first of the project's files that runs any; failing that, by convention."""
    runners, first = Runners(metadata), None
    for settings in declared:
        first = first if first and (first.requirements or first.extras) else settings
        metadata.comments.extend(settings.remarks)
        if commands := list(_carried(settings, runners, metadata)):
            break
    else:
        if not (command := runners.discovered()):
            return None
        commands, settings = [command], first or TestSettings("")
    lines = [*settings.requirements, *(f".[{extra}]" for extra in settings.extras)]
    extras, requirements = _sorted_out(lines, metadata)
    if not (extras or requirements):
        extras, requirements = _sorted_out(_conventional(metadata, runners), metadata)
    needed = [] if extras else sorted(_OFTEN_UNDECLARED & runners.imported - {metadata.name})
    if any(command.words[0] == "pytest" for command in commands):
        words = " ".join([runners.pytest_options, *map(str, commands)])
        needed += [
            "pytest",
            *(plugin for option, plugin in _PLUGINS.items() if re.search(rf"(^| ){option}", words)),
        ]
        if not (extras or any(line.startswith("-r") for line in requirements)):
            needed += _plugins_for_fixtures(runners.code)
    if "pytest-benchmark" in needed:  # each then runs once, as a test
        commands = [_with_option(command, "--benchmark-disable") for command in commands]
    named = {_name(line) for line in requirements}
    requirements[:0] = [name for name in dict.fromkeys(needed) if name not in named]
    writes_junit = "no:junitxml" not in runners.pytest_options
    return Tests(
        tuple(commands), tuple(extras), tuple(requirements), writes_junit, runners.may_import_the_source
    )


def _plugins_for_fixtures(code: str) -> Iterator[str]:
    for fixture, plugin in _FIXTURES.items():
        if re.search(rf"def test\w*\([^)]*\b{fixture}\b", code) and f"def {fixture}(" not in code:
            yield plugin


def _with_option(command: Command, option: str) -> Command:
    is_pytest = command.words[0] == "pytest"
    return replace(command, words=("pytest", option, *command.words[1:])) if is_pytest else command


def _carried(settings: TestSettings, runners: Runners, metadata: Metadata) -> Iterator[Command]:
    seen, scripts, left_out = list[Command](), list[Command](), list[Command]()
    for command in settings.commands:
        try:
            carried = runners.carried(command)
        except NotCarriedError as error:
            metadata.leave_out(f"{settings.source} `{command}`", str(error))
            continue
        if carried and carried not in seen:
            seen.append(carried)
            yield carried
            left_out += scripts
        elif not carried and "workflow" not in settings.source:
            left_out.append(command)
        elif not carried and re.match(r"python (?!setup\.py)\S+\.py\b", str(command)):
            scripts.append(command)  # a workflow's other steps have other jobs, unless tests follow them
    for command in left_out:
        metadata.leave_out(f"{settings.source} `{command}`", "it does not run tests with Python")


def _conventional(metadata: Metadata, runners: Runners) -> list[str]:
    def files(patterns: Iterable[str]) -> list[str]:
        found = [file for pattern in patterns for file in sorted(metadata.folder.glob(pattern))]
        return [file.relative_to(metadata.folder).as_posix() for file in found[:1]]

    lines = [f".[{name}]" for name in TEST_NAMES if name in metadata.extras]
    lines += [line for name in TEST_NAMES for line in metadata.group(name)]
    # A list for developers also has linters and builders of documentation.
    wider = [*metadata.group("dev"), *metadata.strings("project", "optional-dependencies", "dev")]
    wider += [
        line for name in files(_FOR_DEVELOPERS) for line in read_text(metadata.folder / name).splitlines()
    ]
    used = [
        line
        for line in wider
        if _name(line).startswith("pytest") or _name(line).replace("-", "_") in runners.imported
    ]
    return lines or [f"-r {name}" for name in files(_REQUIREMENT_FILES)] or used


def _sorted_out(lines: Iterable[str], metadata: Metadata) -> tuple[list[str], list[str]]:
    """The project's own extras, and the lines that a matrix's `pip` takes."""
    extras, requirements = [], []
    itself = "[-_.]".join(map(re.escape, (metadata.name or ".").split("-")))
    for line in _expanded(lines, metadata):
        own = re.fullmatch(rf"(?i)(?:-e ?)?(?:\.\.?/?|\S*\.whl|{itself})(?:\[(.*)\])?", line)
        if own:
            extras += [
                name for name in re.findall(r"[\w.-]+", own[1] or "") if not _NOT_FOR_TESTS.fullmatch(name)
            ]
        elif problem := _problem(line, metadata):
            metadata.leave_out(f"the requirement `{line}`", problem)
        elif not _NOT_FOR_TESTS.fullmatch(_name(line)):
            requirements.append(line)
    return list(dict.fromkeys(extras)), list(dict.fromkeys(requirements))


def _expanded(lines: Iterable[str], metadata: Metadata, depth: int = 5) -> Iterator[str]:
    for line in map(str.strip, lines):
        line = re.sub(r"\{(project|package)\}/", "", line)
        file = re.fullmatch(r"(?:-r|--requirement)\s*(.+)", line)
        if line.startswith("--group "):
            yield from metadata.group(line.removeprefix("--group "))
        elif file and depth and metadata.has(file[1]) and _cannot_stand(file[1], metadata):
            yield from _expanded(_lines_of(file[1], metadata), metadata, depth - 1)
        elif pinned := re.match(r"(coverage(?:\[toml\])?) *==", line):
            yield pinned[1]  # an old release has no wheel for a new Python
        elif line:
            yield f"-r {file[1]}" if file else line


def _cannot_stand(file: str, metadata: Metadata) -> bool:
    """It has `-e .`, say, or pins a tool that no test needs and that some Python may not get."""
    pinned = (_name(line) for line in _lines_of(file, metadata) if "==" in line)
    return bool(_problem(f"-r {file}", metadata)) or any(
        name == "coverage" or _NOT_FOR_TESTS.fullmatch(name) for name in pinned
    )


def _lines_of(file: str, metadata: Metadata) -> Iterator[str]:
    """Without comments and hashes. The files that it names are relative to its own folder."""
    for line in re.sub(r"\\\r?\n", " ", read_text(metadata.folder / file)).splitlines():
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
        if named := re.fullmatch(r"(-[rc]) *(.+)", line):
            line = f"{named[1]} {posixpath.normpath(posixpath.join(posixpath.dirname(file), named[2]))}"
        yield line


def _problem(line: str, metadata: Metadata) -> str | None:
    if line.startswith(("-r ", "-c ")) and not metadata.has(line[3:]):
        return "this folder has no such file"
    try:
        read_requirements([line], metadata.folder)
    except InputError:
        return "it is not a package on an index"
    return None


def _name(line: str) -> str:
    return re.split(r"[^\w.-]", line.strip())[0].lower().replace("_", "-")
