"""Which file a command's name stands for."""

import ntpath
import os
import re
from collections.abc import Iterator, Mapping

BATCH = (".bat", ".cmd")
NATIVE = (".exe", ".com")

INCREMENTAL = "WINLAB_INCREMENTAL"  # set in a cell that keeps its folder from run to run

UNFOLD = (
    "Start the script with `run: |` for a command on each line. If this is one command, "
    "break the line at another word."
)


def find_program(name: str, cwd: str, env: Mapping[str, str]) -> str | None:
    """As cmd searches: the current folder, then PATH, each with PATHEXT. `env` has upper-case names."""
    folders = [cwd] if ntpath.basename(name) != name else [cwd, *path_folders(env.get("PATH", ""))]
    for folder in folders:
        for candidate in with_extensions(name, env):
            path = os.path.join(cwd, folder, candidate)
            if os.path.isfile(path):
                return os.path.normpath(path)
    return None


def path_folders(path: str) -> list[str]:
    return [folder.replace('"', "") for folder in re.findall(r'(?:"[^"]*"|[^;])+', path)]


def with_extensions(name: str, env: Mapping[str, str]) -> Iterator[str]:
    if "." in ntpath.basename(name):
        yield name
    for extension in (env.get("PATHEXT") or ".com;.exe;.bat;.cmd").lower().split(";"):
        if extension:
            yield name + extension


def which(program: str, env: Mapping[str, str]) -> str | None:
    """Search `env`'s PATH alone: CreateProcess would search the agent's."""
    found = (os.path.join(folder, f"{program}.exe") for folder in path_folders(env.get("PATH", "")))
    return next(filter(os.path.isfile, found), None)
