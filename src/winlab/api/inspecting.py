"""Inspects a release's Windows wheel, as the package index has it."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement

from winlab.catalog.load import load_catalog
from winlab.catalog.versions import minor, numbers
from winlab.diagnosis.binaries.wheel import WheelInspection, inspect_wheel
from winlab.errors import InputError
from winlab.toolchains.packages.pip.target import Target
from winlab.toolchains.packages.pip.wheels import download_wheels, only_wheels, resolve_wheels
from winlab.toolchains.packages.resolutions import Resolutions, UnsatisfiableError
from winlab.waits import note


def inspect_release(
    release: str, python: str | None, folders: Sequence[Path] = (), path: Sequence[Path] = ()
) -> WheelInspection:
    """Without `python`, the wheel for the newest Python that has one."""
    wanted = _exact(release)
    target, wheel = _newest_wheel(wanted, python)
    inspection = inspect_wheel(wheel, folders, path)
    if inspection.cause != "dll-not-found":
        return inspection
    try:
        others = [each for each in _fetch(wanted, target, dependencies=True) if each != wheel]
    except UnsatisfiableError:
        note("Its dependencies do not all have Windows wheels, so their DLLs were not searched", warning=True)
        return inspection
    with tempfile.TemporaryDirectory() as scratch:
        brought = [folder for each in others if (folder := _dlls_of(each, Path(scratch)))]
        if not brought:
            return inspection
        note(f"The DLLs of its dependencies are taken as found: {', '.join(each.name for each in brought)}")
        return inspect_wheel(wheel, [*folders, *brought], path)


def _exact(release: str) -> str:
    try:
        parsed = Requirement(release)
    except InvalidRequirement:
        parsed = None
    if not parsed or parsed.marker or [each.operator for each in parsed.specifier] != ["=="]:
        raise InputError(f'"{release}" is neither a file nor one release', "Write it like torch==2.4.0.")
    return str(parsed)


def _newest_wheel(release: str, python: str | None) -> tuple[Target, Path]:
    catalog = load_catalog()
    known = sorted(catalog.pythons_of("conda-forge"), key=numbers, reverse=True)
    versions = (
        [minor(catalog.python(python).version)] if python else [v for v in known if numbers(v) >= (3, 8)]
    )
    free = bool(python and catalog.python(python).free_threaded)
    for version in versions:
        target = Target(python=version, free_threaded=free)
        try:
            return target, _fetch(release, target, dependencies=False)[0]
        except UnsatisfiableError:
            continue
    tried = versions[0] + "t" * free if python else f"{versions[-1]} to {versions[0]}"
    fix = "Check the name and the version" + (", or leave out --python." if python else ".")
    raise InputError(f"the index has no wheel of {release} for Python {tried} on 64-bit Windows", fix)


def _fetch(release: str, target: Target, dependencies: bool) -> list[Path]:
    requirements = only_wheels(release, floats=dependencies, dependencies=dependencies)
    return download_wheels(resolve_wheels(requirements, target, Resolutions()), requirements)


def _dlls_of(wheel: Path, scratch: Path) -> Path | None:
    """A folder with all of them, side by side."""
    folder = scratch / "-".join(wheel.name.split("-")[:2])
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if member.lower().endswith(".dll"):
                folder.mkdir(exist_ok=True)
                name = PurePosixPath(member.replace("\\", "/").replace(":", "/")).name
                with archive.open(member) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    return folder if folder.exists() else None
