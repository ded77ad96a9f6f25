"""What a project tells cibuildwheel about its wheels for 64-bit Windows."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from winlab.api.init.commands import (
    Command,
    TestSettings,
    expand_braces,
    installed_by,
    missing_file,
    pip_lines,
    read_commands,
)
from winlab.api.init.metadata import Metadata, look_up, read_toml, strings, table, tables
from winlab.catalog.versions import minor

_CARRIED = re.compile(
    r"build|skip|environment|config-settings|before-(all|build|test)|repair-wheel-command"
    r"|test-(command|requires|extras|groups|environment|sources)"
)
_NOT_FOR_A_CELL = re.compile(
    r"linux|macos|windows|ios|android|pyodide.*|overrides|select|inherit|enable|build-(frontend|verbosity)|archs"
    r"|test-skip|(many|musl)linux-.*|container-engine|environment-pass|xbuild-tools|free-threaded-support"
    r"|platform|prerelease-pythons"
)


@dataclass(frozen=True)
class WheelBuild:
    env: Mapping[str, str]
    before: tuple[Command, ...]
    config_settings: tuple[str, ...]
    repair: str | None  # with {wheel} and {dest_dir}


class Cibuildwheel:
    def __init__(self, metadata: Metadata, variables: Mapping[str, str]) -> None:
        """`variables` are a workflow's CIBW_*, which win over the file."""
        self._metadata = metadata
        files = [read_toml(metadata.folder / name) for name in ("cibuildwheel.toml", ".cibuildwheel.toml")]
        found = (look_up(file, "tool", "cibuildwheel") for file in (*files, metadata.pyproject))
        self._file = table(next(filter(None, found), None))
        options = {name[5:].lower().replace("_", "-"): value for name, value in sorted(variables.items())}
        self._variables = {
            name.removesuffix("-windows"): value
            for name, value in options.items()
            if not name.endswith(("-linux", "-macos", "-ios", "-android", "-pyodide"))
        }

    @property
    def names_pythons(self) -> bool:
        return "build" in self._options(None)

    def builds(self, python: str) -> bool:
        options = self._options(None)
        return _selects(options.get("build", "*"), python) and not _selects(options.get("skip"), python)

    def wheel_build(self, pythons: tuple[str, ...]) -> WheelBuild:
        options = self._options(pythons[-1])
        for name, value in options.items():
            if not (_CARRIED.fullmatch(name) or _NOT_FOR_A_CELL.fullmatch(name)):
                self._metadata.leave_out(f"cibuildwheel's {name}", "a matrix has no such setting")
            elif name == "archs" and re.search("x86|ARM64|auto32|all", str(value)):
                self._metadata.leave_out("cibuildwheel's other archs", "the llvm toolsets build for x64 only")
        if self._options(pythons[0]) != options:
            self._metadata.leave_out(
                f"cibuildwheel's overrides for {pythons[0]}", f"all cells get those for {pythons[-1]}"
            )
        settings = options.get("config-settings")
        return WheelBuild(
            self._environment(options, "environment"),
            (*self._preparations(options, "before-all"), *self._preparations(options, "before-build")),
            tuple(f"{key}={value}" for key, value in _pairs(settings)),
            self._repair(options),
        )

    def test_settings(self, python: str) -> TestSettings:
        options, source = self._options(python), "cibuildwheel's test-command"
        lines = strings(options.get("test-requires"))
        if len(lines) == 1 and not _is_requirement(lines[0]):  # one string of arguments for pip
            lines = _words(lines[0])
        lines = list(pip_lines(lines))
        lines += [f"--group {name}" for name in _names(options.get("test-groups"))]
        for command in read_commands(
            strings(options.get("before-test")), "cibuildwheel's before-test", self._metadata
        ):
            if (installed := installed_by(command)) is None:
                self._metadata.leave_out(f"cibuildwheel's before-test `{command}`", "it is no `pip install`")
            lines += installed or ()
        env = self._environment(options, "test-environment")
        commands = read_commands(strings(options.get("test-command")), source, self._metadata)
        with_env = tuple(Command(each.words, {**env, **each.env}, each.cwd) for each in commands)
        return TestSettings(source, with_env, tuple(lines), tuple(_names(options.get("test-extras"))))

    def _options(self, python: str | None) -> dict[str, Any]:
        options = self._file | table(self._file.get("windows"))
        for override in tables(self._file.get("overrides")):
            if python and _selects(override.get("select"), python):
                for name, value in override.items():
                    options[name] = _inherited(options.get(name), value, look_up(override, "inherit", name))
        options |= self._variables
        return {name: value for name, value in options.items() if name not in ("select", "inherit")}

    def _environment(self, options: Mapping[str, Any], key: str) -> dict[str, str]:
        env = {}
        for name, value in _pairs(options.get(key)):
            what = f"{name} of cibuildwheel's {key}"
            if re.search(r"[$`]|\{project\}", value) or not re.fullmatch(r"[A-Za-z_]\w*", name):
                self._metadata.leave_out(what, "only a shell can work out its value")
            elif re.fullmatch(r"(PIP|UV)_.*|PATH|CMAKE_GENERATOR.*|CC|CXX|LDFLAGS", name.upper()):
                self._metadata.leave_out(what, "it would replace the cell's own tools or index")
            else:
                env[name] = value
        return env

    def _preparations(self, options: Mapping[str, Any], key: str) -> Iterator[Command]:
        for command in read_commands(strings(options.get(key)), f"cibuildwheel's {key}", self._metadata):
            what = f"cibuildwheel's {key} `{command}`"
            if set(installed_by(command) or "?") <= {"pip", "tox", "wheel", "delvewheel"}:
                continue  # the cell has those that it needs
            if missing := missing_file(command, self._metadata):
                self._metadata.leave_out(what, f"this folder has no {missing}")
            elif command.words[0] in ("python", "pip", "cmake") or command.words[0].endswith(
                (".bat", ".cmd")
            ):
                yield command
            else:
                self._metadata.leave_out(what, f"a cell has no {command.words[0]}")

    def _repair(self, options: Mapping[str, Any]) -> str | None:
        line = " && ".join(strings(options.get("repair-wheel-command")))
        if re.fullmatch(r"(python -m )?delvewheel repair( +(\{wheel\}|\{dest_dir\}|[\w.:/\\=-]+))+", line):
            return line
        if line:
            self._metadata.leave_out(
                f"cibuildwheel's repair-wheel-command `{line}`", "it is no plain delvewheel"
            )
        return None


def _selects(patterns: Any, python: str) -> bool:
    identifier = f"cp{minor(python).replace('.', '')}-win_amd64"
    each = [pattern for word in " ".join(strings(patterns)).split() for pattern in expand_braces(word)]
    return any(fnmatch(identifier, pattern) for pattern in each)


def _inherited(old: Any, new: Any, how: Any) -> Any:
    if how not in ("append", "prepend") or old is None:
        return new
    first, second = (old, new) if how == "append" else (new, old)
    if isinstance(old, dict) or isinstance(new, dict):
        return dict([*_pairs(first), *_pairs(second)])
    return strings(first) + strings(second)


def _pairs(value: Any) -> list[tuple[str, str]]:
    """From a table, or from `A=1 B="x y"`."""
    if isinstance(value, dict):
        return [(name, each) for name, values in value.items() for each in strings(values)]
    line = re.sub(r"\$\([^)]*\)|`[^`]*`", "$", " ".join(strings(value)))  # a command's words stay together
    return [word.partition("=")[::2] for word in _words(line)]


def _words(line: str) -> list[str]:
    with suppress(ValueError):  # an open quote
        return shlex.split(line.replace("\\", "\\\\"))
    return []


def _names(value: Any) -> list[str]:
    return re.findall(r"[\w.-]+", " ".join(strings(value)))


def _is_requirement(text: str) -> bool:
    try:
        return bool(Requirement(text))
    except InvalidRequirement:
        return False
