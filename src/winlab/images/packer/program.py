"""The packer program, through python-packer, and all that this library lacks.

It predates HCL: it has no `init`, takes no folder, and passes a flag that Packer has dropped. It also puts
variables on the command line, and pins a release of `sh` whose streaming fails on Python 3.11.
"""

import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winlab.catalog.versions import numbers
from winlab.errors import LabError
from winlab.home import home

PLUGINS_SINCE = (1, 7)
NO_PACKER = "baking on this lab needs Packer, on Linux or macOS"
INSTALL = "Install it from https://developer.hashicorp.com/packer/install; on Windows, run winlab in WSL."
# The builder that is built into older Packers knows no IMDSv2, and tags an AMI only after making it.
NEEDS_ITS_PLUGIN = {"amazon-ebs"}


def has_packer() -> bool:
    return sys.platform != "win32" and shutil.which("packer") is not None


def find_packer() -> str:
    if not has_packer():
        raise LabError(NO_PACKER, INSTALL)
    return str(shutil.which("packer"))


class Build:
    """A `packer build` that is running."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], log: Path) -> None:
        self._log, self._offset = log, 0
        self.artifact: str | None = None
        self.errors: list[str] = []
        # A pipe that broke, or the terminal's second Ctrl-C, would end it before it has cleaned up.
        with log.open("wb") as file:
            self._process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
            )

    def is_running(self) -> bool:
        return self._process.poll() is None

    @property
    def succeeded(self) -> bool:
        return self._process.returncode == 0

    def interrupt(self) -> None:
        """Packer then removes what it has made. It is two processes, which a terminal would signal both."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGINT)

    def news(self) -> Iterator[str]:
        """The lines that it has said since the last call."""
        with self._log.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        for line in lines:
            self._offset += len(line)
            text = line.decode(errors="replace").rstrip()
            match [field.replace("%!(PACKER_COMMA)", ",") for field in text.split(",")][2:]:
                case ["artifact", _, "id", artifact]:
                    self.artifact = artifact
                case ["ui", kind, message]:
                    said = [part for part in message.replace("\\r", "").split("\\n") if part.strip()]
                    self.errors += said if kind == "error" else []
                    yield from said
                case _ if not text[:1].isdigit():
                    self.errors.append(text)


@dataclass(frozen=True)
class _Command:
    """Takes the place of the `sh` command on which python-packer puts together its arguments."""

    start: Callable[[Sequence[str]], object]
    words: tuple[str, ...] = ()

    def bake(self, word: str) -> "_Command":
        return _Command(self.start, (*self.words, word))

    def __getattr__(self, verb: str) -> "_Command":
        return self.bake(verb)

    def __call__(self) -> object:
        return self.start(self.words)


@dataclass
class _Finished:
    exit_code: int
    output: str

    def require_success(self, deed: str) -> None:
        if self.exit_code:
            raise LabError(f"{deed} failed: {self.output.strip()}")


class Packer:
    def __init__(self, folder: Path, variables: Mapping[str, object], env: Mapping[str, str]) -> None:
        """`folder` holds image.pkr.hcl and, if that needs any, plugins.pkr.hcl."""
        find_packer()
        given = {name: value for name, value in variables.items() if value is not None}
        self._env = {
            **os.environ,
            "CHECKPOINT_DISABLE": "1",
            "PACKER_CACHE_DIR": str(home("images", "packer")),
            **env,
            **{f"PKR_VAR_{name}": _written(value) for name, value in given.items()},
        }
        packer: Any = importlib.import_module("packer")  # the type checker would take the templates for it
        self._library = packer.Packer(str(folder / "image.pkr.hcl"))
        self._needs_plugins = (folder / "plugins.pkr.hcl").exists() and (
            numbers(self._run(["version"]).output) >= PLUGINS_SINCE
        )
        if self._needs_plugins:
            self._library.packerfile = str(folder)
        elif folder.name in NEEDS_ITS_PLUGIN:
            raise LabError("baking on this lab needs Packer 1.7 or later", INSTALL)

    def validate(self, syntax_only: bool = False) -> None:
        if not syntax_only:
            self._install_plugins()
        self._library.packer = _Command(self._run)
        self._library.validate(syntax_only).require_success("packer validate")

    def build(self, log: Path) -> Build:
        self._install_plugins()
        self._library.packer = _Command(lambda words: Build(["packer", *words], self._env, log))
        build: Build = self._library.build(parallel=False, machine_readable=True)
        return build

    def _install_plugins(self) -> None:
        if self._needs_plugins:
            self._run(["init", self._library.packerfile]).require_success("downloading Packer's plugin")

    def _run(self, words: Sequence[str]) -> _Finished:
        done = subprocess.run(
            ["packer", *words], env=self._env, capture_output=True, text=True, errors="replace"
        )
        return _Finished(done.returncode, done.stdout + done.stderr)


def _written(value: object) -> str:
    return str(value) if isinstance(value, str | Path) else json.dumps(value)
