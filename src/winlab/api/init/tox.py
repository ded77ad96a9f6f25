"""What a project tells tox: its Pythons, and its plain test environment."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from winlab.api.init.commands import Command, TestSettings, expand_braces, read_commands
from winlab.api.init.metadata import Metadata, look_up, read_ini, read_text, read_toml, strings, table

_SOURCE = "tox's command"


class Tox:
    def __init__(self, metadata: Metadata) -> None:
        self._metadata, folder = metadata, metadata.folder
        self._toml = read_toml(folder / "tox.toml") or table(look_up(metadata.pyproject, "tool", "tox"))
        text = read_text(folder / "tox.ini") or "".join(strings(self._toml.get("legacy_tox_ini")))
        self._ini = read_ini(text or read_text(folder / "setup.cfg"))

    @property
    def pythons(self) -> list[str]:
        core = self._ini.get("tox") or self._ini.get("tox:tox") or self._toml
        text = ",".join(strings(core.get("envlist") or core.get("env_list")))
        names = [name for word in re.findall(r"(?:\{[^}]*\}|[^\s,])+", text) for name in expand_braces(word)]
        found = (re.search(r"(?:^|-)(?:py)?3\.?(\d+t?)(?:-|$)", name) for name in names)
        return [f"3.{version[1]}" for version in found if version]

    def test_settings(self, python: str) -> TestSettings:
        factors = {
            "py",
            "py3",
            python,
            f"py{python}",
            f"py{python.replace('.', '')}",
            "win",
            "windows",
            "win32",
        }

        def lines(*keys: str) -> list[str]:
            return [line for key in keys for line in self._lines(key, factors)]

        env = {}
        for line in lines("setenv", "set_env"):
            name, _, value = (part.strip() for part in line.partition("="))
            value = re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", value)  # its default
            if re.fullmatch(r"(?!PYTHONPATH|PIP_|COVERAGE)[A-Za-z_]\w*", name) and "{" not in value:
                env[name] = value
            else:
                self._metadata.leave_out(f"tox's {name}", "it belongs to tox's own environment")
        moves = [f"cd {folder}" for folder in lines("changedir", "change_dir") if "tmp" not in folder]
        script = [
            re.sub(r"\{posargs:?([^}]*)\}|\[\]", lambda found: found[1] or "", line)
            for line in lines("commands_pre", "commands")
        ]
        script = [re.sub(r"\S*\{env_?tmp_?dir\}\S*", "", line) for line in script]
        commands = read_commands([*moves, *script], _SOURCE, self._metadata)
        return TestSettings(
            _SOURCE,
            tuple(Command(each.words, {**env, **each.env}, each.cwd) for each in commands),
            (
                *(re.sub(r"\{(toxinidir|tox_root)\}(/|\{/\})", "", line) for line in lines("deps")),
                *(f"--group {name}" for name in re.findall(r"[\w.-]+", " ".join(lines("dependency_groups")))),
            ),
            tuple(re.findall(r"[\w.-]+", " ".join(lines("extras")))),
        )

    def _lines(self, key: str, factors: set[str]) -> Iterator[str]:
        if "testenv" not in self._ini:
            yield from _toml_lines(look_up(self._toml, "env_run_base", key))
            return
        text = re.sub(
            r"\{\[([^\]]+)\](\w+)\}",
            lambda named: look_up(self._ini, named[1], named[2]) or "",
            self._ini["testenv"].get(key, ""),
        )
        for line in re.sub(r"\\\n", " ", text).splitlines():
            condition, rest = re.fullmatch(r"\s*(?:([\w{}.,! -]+):\s+)?(.*?)(?:\s+#.*)?", line).groups()  # type: ignore[union-attr]
            if rest and (not condition or _holds(condition, factors)):
                yield rest


def _holds(condition: str, factors: set[str]) -> bool:
    choices = [choice for each in expand_braces(condition) for choice in each.replace(" ", "").split(",")]
    return any(
        all((factor.lstrip("!") in factors) != factor.startswith("!") for factor in choice.split("-"))
        for choice in choices
    )


def _toml_lines(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{name}={text}" for name, text in value.items() if isinstance(text, str))
    for entry in value if isinstance(value, list) else strings(value):
        if isinstance(entry, str):
            yield entry
        elif isinstance(entry, list):
            words = [word for each in entry for word in strings(each) or strings(look_up(each, "default"))]
            yield shlex.join(words)
