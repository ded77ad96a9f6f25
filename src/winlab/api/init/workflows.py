"""What a project's GitHub workflows do on Windows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from winlab.api.init.commands import Command, TestSettings, installed_by, read_commands
from winlab.api.init.metadata import Metadata, look_up, read_text, strings, table, tables

_SOURCE = "the workflow's command"
_OF_THE_MATRIX = re.compile(r"\$\{\{ *matrix\.([\w-]+) *\}\}")
_SETS_IN_POWERSHELL = re.compile(r"(?m)^ *\$env:(\w+) *= *")
_WINDOWS = re.compile(r"(?i)^windows(?!.*arm)")
_PYTHON_AXIS = re.compile(r"(?i)py(thon)?([-_]?ver(sion)?s?)?")
_OTHER_SYSTEM = re.compile(
    r"(?i)==\s*'(linux|ubuntu|macos)|!=\s*'windows|(?<!!)(starts[wW]ith|contains)\([^)]*(ubuntu|macos)"
    r"|! *(starts[wW]ith|contains)\([^)]*'win"
)


@dataclass(frozen=True)
class Job:
    commands: list[Command]
    remarks: list[str]  # on what is left out, if its tests are the ones that run


@dataclass
class Workflows:
    pythons: list[str] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)
    cibuildwheel: dict[str, str] = field(default_factory=dict)  # CIBW_*
    jobs: list[Job] = field(default_factory=list)

    def test_settings(self) -> Iterator[TestSettings]:
        for job in self.jobs:
            lines = [line for command in job.commands for line in installed_by(command) or ()]
            others = tuple(command for command in job.commands if installed_by(command) is None)
            yield TestSettings(_SOURCE, others, tuple(lines), remarks=tuple(job.remarks))

    def cmake_definitions(self) -> list[str]:
        """Those of the first configuration that turn something on or off."""
        found = (
            [
                word
                for word in command.words
                if re.fullmatch(r"(?i)-D(?!CMAKE_)\w+(:BOOL)?=(ON|OFF|TRUE|FALSE|[01])", word)
            ]
            for job in self.jobs
            for command in job.commands
            if command.words[0] == "cmake"
        )
        return next(filter(None, found), [])


def read_workflows(metadata: Metadata) -> Workflows:
    found = Workflows()
    for path in sorted(metadata.folder.glob(".github/workflows/*.y*ml")):
        try:
            workflow = table(YAML(typ="base").load(read_text(path)))  # as text, so that 3.10 stays
        except (YAMLError, RecursionError):
            metadata.leave_out(f"the workflow {path.name}", "it is not valid YAML")
            continue
        for job in tables(list(table(workflow.get("jobs")).values())):
            _read_job(job, workflow, found, metadata)
    return found


def _read_job(job: dict[str, Any], workflow: dict[str, Any], found: Workflows, metadata: Metadata) -> None:
    matrix = table(look_up(job, "strategy", "matrix"))
    axes = {name: values for name, values in matrix.items() if name not in ("include", "exclude")}
    entries = [entry for entry in tables(matrix.get("include")) if _runners(entry)]
    on_every_row = _runners(job.get("runs-on")) + _runners(axes)
    if not (on_every_row or entries):
        return
    found.runners += on_every_row + [runner for entry in entries for runner in _runners(entry)]
    steps = [step for step in tables(job.get("steps")) if not _OTHER_SYSTEM.search(str(step.get("if", "")))]

    excluded = [
        python
        for entry in tables(matrix.get("exclude"))
        if len(entry) == 2 and _runners(entry)
        for python in _pythons(entry)
    ]
    rows = [*entries, *([axes] if on_every_row or not all(map(_pythons, entries)) else [])]
    found.pythons += [python for row in rows for python in _pythons(row) if python not in excluded]
    if any(re.fullmatch(r"(?i)x86|win32", value) for row in rows for value in _texts(row)):
        metadata.leave_out("the workflow's 32-bit job", "the llvm toolsets build for x64 only")

    for scope in (table(each.get("env")) for each in (workflow, job, *steps)):
        for name, value in scope.items():
            if str(name).startswith("CIBW_") and isinstance(value, str) and "${{" not in value:
                found.cibuildwheel[name] = value
    known = {name: values for name, values in axes.items() if len(strings(values)) == 1}
    known |= entries[-1] if entries else {}
    remarks = replace(metadata, comments=[])
    found.jobs.append(Job(list(_commands(workflow, job, steps, known, remarks)), remarks.comments))


def _commands(
    workflow: dict[str, Any],
    job: dict[str, Any],
    steps: list[dict[str, Any]],
    known: dict[str, Any],
    remarks: Metadata,
) -> Iterator[Command]:
    """`known` holds the values that the matrix has on Windows."""

    def filled(text: str) -> str:
        return _OF_THE_MATRIX.sub(lambda found: (strings(known.get(found[1])) or [found[0]])[0], text)

    for step in steps:
        given = table(workflow.get("env")) | table(job.get("env")) | table(step.get("env"))
        env = {name: filled(value) for name, value in given.items() if isinstance(value, str)}
        env = {name: value for name, value in env.items() if _is_plain(name, value)}
        scopes = (step, look_up(job, "defaults", "run"), look_up(workflow, "defaults", "run"))
        moves = [f"cd {folder}" for each in scopes for folder in strings(look_up(each, "working-directory"))]
        script = [_SETS_IN_POWERSHELL.sub(r"set \1=", filled(text)) for text in strings(step.get("run"))]
        said = remarks if re.search(r"\b(pytest|unittest)\b", "".join(script)) else None
        for each in read_commands([*moves[:1], *script], _SOURCE, said):
            yield Command(each.words, {**env, **each.env}, each.cwd)


def _is_plain(name: Any, value: str) -> bool:
    return bool(re.fullmatch(r"(?!CIBW_|PIP_|UV_|PYTHONPATH)[A-Za-z_]\w*", str(name))) and "$" not in value


def _texts(value: Any, depth: int = 3) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each, depth - 1)


def _runners(value: Any) -> list[str]:
    return [text for text in _texts(value) if _WINDOWS.match(text)]


def _pythons(row: dict[str, Any]) -> list[str]:
    values = [
        text for name, value in row.items() if _PYTHON_AXIS.fullmatch(str(name)) for text in strings(value)
    ]
    found = (re.fullmatch(r"(?:cp)?3\.?(\d+)(?:\.[\dx]+)?(t?)(?:-dev)?", value) for value in values)
    return [f"3.{version[1]}{version[2]}" for version in found if version]
