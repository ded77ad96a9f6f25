"""A layer for each entry of `tools`: real Windows programs that need no `python` in the cell."""

import re
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from winlab.catalog.entries import Tool
from winlab.catalog.load import load_catalog
from winlab.errors import UnavailableError
from winlab.machine.runtime import agent_tree
from winlab.planning.cell import Needs
from winlab.store.trees import make_tree
from winlab.toolchains.layer import Layer
from winlab.toolchains.packages.conda.resolving import resolve_conda
from winlab.toolchains.packages.conda.tree import activated_path, conda_tree
from winlab.toolchains.packages.folder import WindowsFolder
from winlab.toolchains.packages.pip.requirements import read_requirements
from winlab.toolchains.packages.pip.target import Target
from winlab.toolchains.packages.pip.wheels import download_wheels, only_wheels, resolve_wheels
from winlab.toolchains.packages.resolutions import Resolutions, recorded
from winlab.toolchains.provider import Installed, Provider
from winlab.toolchains.python.conda import CondaPython, conda_layer
from winlab.waits import Wait

PYTHON = "3.11"  # for a tool that is written in Python; it stays off PATH
_PROGRAMS = r".*/([^/]+\.(?:exe|dll)) -> bin/\1"


class Tools(Provider):
    name = "tools"

    def wanted(self, needs: Needs) -> bool:
        return bool(needs.tools)

    def layers(self, needs: Needs, resolutions: Resolutions, installed: Installed | None) -> Iterable[Layer]:
        for entry in needs.tools:
            tool, specifier = split_tool(entry)
            if source := _SOURCES.get(tool.registry):  # or else it has a provider of its own
                (wanted,) = read_requirements([(tool.package or tool.name) + specifier], Path()).wanted
                yield source(tool, wanted, not specifier.startswith("=="), resolutions)


def split_tool(entry: str) -> tuple[Tool, str]:
    """The tool and the version specifier of `cmake`, `cmake==3.29.*` or `cmake-3.29`."""
    tool = load_catalog().tool_facts(entry)
    rest = entry.removeprefix(tool.name).replace(" ", "")
    return tool, f"=={rest[1:]}.*" if re.fullmatch(r"[-=]\d[\d.]*", rest) else rest


def _from_wheel(tool: Tool, wanted: str, floats: bool, resolutions: Resolutions) -> Layer:
    requirements = only_wheels(wanted, floats=floats, dependencies=False)
    (pin,) = resolve_wheels(requirements, Target(), resolutions)
    if not tool.files and _is_script(download_wheels((pin,), requirements)[0], tool):
        return _in_python(tool, wanted, floats, resolutions)
    rules = [rule.partition(" -> ") for rule in tool.files or [_PROGRAMS]]

    def rename(member: str) -> str | None:
        matches = ((re.fullmatch(pattern, member), path) for pattern, _, path in rules)
        return next((match.expand(path) for match, path in matches if match), None)

    def build(files: Path) -> None:
        WindowsFolder(files).unpack(download_wheels((pin,), requirements)[0], rename)
        if not (program := files / "bin" / f"{tool.program}.exe").exists():
            fix = f"Check `program` and `package` of {tool.name} in the catalog."
            raise UnavailableError(f"the wheel of {pin.name} {pin.version} has no {program.name}", fix)
        if b"vcruntime140.dll" in program.read_bytes().lower():  # stock Windows lacks it
            shutil.copy(agent_tree().files / "vcruntime140.dll", files / "bin")

    wait = Wait(f"Unpacking {tool.name}", f"unpack {tool.name}")
    tree = make_tree(tool.name, [tool.program, rules, pin.sha256], build, wait)
    return Layer(tool.name, tree, {}, {"PATH": ("{root}\\bin",)}, *recorded({f"tool:{tool.name}": pin}))


def _is_script(wheel: Path, tool: Tool) -> bool:
    with zipfile.ZipFile(wheel) as zipped:
        listed = [zipped.read(name) for name in zipped.namelist() if name.endswith("-info/entry_points.txt")]
    return bool(re.search(rf"^{re.escape(tool.program)} *=", b"".join(listed).decode(), re.MULTILINE))


def _in_python(tool: Tool, wanted: str, floats: bool, resolutions: Resolutions) -> Layer:
    whole = conda_layer(CondaPython(PYTHON), (), only_wheels(wanted, floats=floats), resolutions)

    def is_needed(path: str) -> bool:
        if path.startswith("Scripts/"):
            return path == f"Scripts/{tool.program}.exe"
        return not re.match(r"Lib/site-packages/(pip|setuptools)[-/]", path)

    def build(files: Path) -> None:
        WindowsFolder(files).link_all(whole.tree.files, is_needed)

    key, package = f"tool:{tool.name}", f"pip:{canonicalize_name(tool.package or tool.name)}"
    tree, search = make_tree(tool.name, [whole.tree.key, tool.program], build), {"PATH": ("{root}\\Scripts",)}
    return Layer(tool.name, tree, {}, search, {key: whole.packages[package]}, {key: whole.hashes[package]})


def _from_conda(tool: Tool, wanted: str, floats: bool, resolutions: Resolutions) -> Layer:
    pins = resolve_conda([wanted], resolutions, floats)
    own = next(pin for pin in pins if pin.name == (tool.package or tool.name))
    tree = conda_tree(tool.name, pins, f"{tool.name} {own.version} for Windows")
    # Git brings Unix's link and find in that folder, and they would hide the linker and Windows' own.
    is_unix = (tree.files / f"Library/usr/bin/{tool.program}.exe").exists()
    path = tuple(folder for folder in activated_path(tree) if is_unix or not folder.endswith(r"\usr\bin"))
    return Layer(tool.name, tree, {}, {"PATH": path}, *recorded({f"tool:{tool.name}": own}))


_SOURCES = {"pip": _from_wheel, "conda": _from_conda}
