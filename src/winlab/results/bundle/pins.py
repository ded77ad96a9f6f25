"""A cell with everything that floated fixed at what it resolved to."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from winlab.catalog.load import load_catalog
from winlab.catalog.versions import minor
from winlab.errors import InputError
from winlab.planning.cell import Cell, Needs
from winlab.results.records import CellResult
from winlab.toolchains.packages.pins import pinned

WHEELS = "packages"


def pin_cell(cell: Cell, result: CellResult) -> tuple[Cell, dict[str, Path]]:
    """The cell, and the local wheels that it needs, by their names in the bundle."""
    needs = pinned(cell.needs, result.packages)
    versions = {
        str(canonicalize_name(name.removeprefix("pip:"))): version
        for name, version in result.packages.items()
        if name.startswith("pip:")
    }
    wheels: dict[str, Path] = {}
    lines = [portable for line in needs.pip if (portable := _portable(line, versions, wheels))]
    needs = replace(needs, pip=tuple(dict.fromkeys(lines)))
    axes = {**cell.axes, **_exact_axes(cell.needs, result)}
    # The receiver may lack the rule for an expected cause; the fingerprint says what to expect.
    return replace(cell, needs=needs, axes=axes, expected=None), wheels


def _portable(line: str, versions: Mapping[str, str], wheels: dict[str, Path]) -> str | None:
    """A pip line without paths of this machine. The wheels that it names go into `wheels`."""
    local = re.search(r" (file:\S+)", line)
    if not local:
        return line
    path = _path(local[1])
    found = list(_pinned_wheels(path, versions)) if line.startswith("-") else [path]
    wheels |= {f"{WHEELS}/{wheel.name}": wheel for wheel in found}
    if line.startswith("-"):
        return f"--find-links {WHEELS}" if found else None
    return f"{WHEELS}/{path.name}"


def _path(url: str) -> Path:
    from urllib.request import url2pathname  # slow to import, and seldom needed

    return Path(url2pathname(urlsplit(url).path))


def _pinned_wheels(folder: Path, pins: Mapping[str, str]) -> Iterator[Path]:
    for wheel in sorted([*folder.glob("*.whl"), *folder.glob("*/*.whl")]):
        name, version, *_ = [*wheel.name.split("-"), ""]
        if pins.get(canonicalize_name(name)) == version:
            yield wheel


def _exact_axes(needs: Needs, result: CellResult) -> dict[str, str]:
    """The releases that the machine had, where the catalog has a name for them."""
    catalog, axes = load_catalog(), {}
    python, seen = needs.python, result.observed
    if python and python.vendor in ("conda-forge", "python.org") and "python" in seen:
        with suppress(InputError):
            axes["python"] = catalog.python(python.name.replace(python.version, seen["python"])).name
    if needs.cuda and "cuda" in seen:
        toolkit = ".".join(result.packages.get("cuda:cuda-toolkit", "").split(".")[:3])
        floating = minor(seen["cuda"]) if needs.cuda == "latest" else needs.cuda
        axes["cuda"] = toolkit if toolkit in catalog.cuda_installer else floating
    if needs.vc_runtime:
        axes["vc-runtime"] = pinned(needs, result.packages).vc_runtime or needs.vc_runtime
    return axes
