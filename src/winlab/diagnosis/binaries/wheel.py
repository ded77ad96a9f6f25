"""The binaries in a wheel, as they would lie once it is installed. Their paths start with the wheel's."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from winlab.diagnosis.binaries.loader import Binaries, inspect_binary, search_in
from winlab.diagnosis.binaries.problems import Inspection
from winlab.diagnosis.binaries.search import Group, LocalFiles, Search
from winlab.errors import InputError, Place
from winlab.waits import Wait

_BINARIES = (".pyd", ".exe", ".dll")  # those that load the others come first
_INSTALLED_AT_THE_TOP = re.compile(r"^[^/]+\.data/(?:platlib|purelib)/")
_ADDS_FOLDERS = re.compile(rb"add_dll_directory|AddDllDirectory")
_RUNS_FIRST = re.compile(r"(?:/__init__|bootstrap|_distributor_init)\.py$|\.pth$")  # before a module loads
_LARGEST_MODULE = 1 << 20


@dataclass(frozen=True)
class WheelInspection:
    wheel: Path
    binaries: tuple[Inspection, ...]  # those that would not load first
    assumed: tuple[PurePath, ...]  # folders taken as searched, since the wheel's code adds some

    @property
    def cause(self) -> str | None:
        return self.binaries[0].cause

    def as_json(self) -> dict[str, Any]:
        """The document of the first binary, with what all of them lack."""
        return self.binaries[0].as_json() | {
            "missing": list(dict.fromkeys(name for each in self.binaries for name in each.missing)),
            "redistributable": self.redistributable,
            "binaries": [each.as_json() for each in self.binaries],
        }

    @property
    def redistributable(self) -> list[str]:
        return sorted({name for each in self.binaries for name in each.redistributable})


class _Unpacked(LocalFiles):
    """Members are stored under numbers, so a name in the wheel can lead nowhere."""

    def __init__(self, wheel: Path, scratch: Path) -> None:
        self.members: dict[PurePath, Path] = {}
        self._sizes: dict[PurePath, dict[str, int]] = {}
        with zipfile.ZipFile(wheel) as archive, Wait(f"Unpacking {wheel.name}") as wait:
            binaries = [each for each in archive.infolist() if each.filename.lower().endswith(_BINARIES)]
            if sum(each.file_size for each in binaries) > shutil.disk_usage(scratch).free:
                fix = "Point TMPDIR at a larger disk."
                raise InputError("its binaries are too large to unpack here", fix, Place(str(wheel)))
            for number, member in enumerate(wait.over(binaries, "files")):
                name = _INSTALLED_AT_THE_TOP.sub("", member.filename.lstrip("/"))
                self.members[wheel / name] = stored = scratch / str(number)
                self._sizes.setdefault((wheel / name).parent, {})[(wheel / name).name] = member.file_size
                with archive.open(member) as source, stored.open("wb") as target:
                    shutil.copyfileobj(source, target)
            self.adds_folders = any(
                _ADDS_FOLDERS.search(archive.read(each))
                for each in archive.infolist()
                if _RUNS_FIRST.search(each.filename) and each.file_size < _LARGEST_MODULE
            )

    def sizes(self, folder: PurePath) -> dict[str, int]:
        return self._sizes.get(folder) or super().sizes(folder)

    def read(self, path: PurePath, offset: int, size: int) -> bytes:
        return super().read(self.members.get(path, path), offset, size)


def inspect_wheel(wheel: Path, folders: Sequence[Path] = (), path: Sequence[Path] = ()) -> WheelInspection:
    search, place = search_in(folders, path), Place(str(wheel))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            files = _Unpacked(wheel, Path(scratch))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"not a valid wheel: {error}", "Download or build it again.", place) from None
        if not files.members:
            fix = "Name a wheel that was compiled for Windows, such as one that ends in win_amd64.whl."
            raise InputError("this wheel holds no .pyd, .dll or .exe", fix, place)
        own = tuple(dict.fromkeys(each.parent for each in files.members if each.suffix.lower() == ".dll"))
        assumed = own if files.adds_folders else ()
        search = replace(search, folders=(*search.folders, Group(assumed)), nearby=(Group(own),))
        binaries = _inspect_all(files, search)
    return WheelInspection(wheel, tuple(sorted(binaries, key=lambda each: not each.cause)), assumed)


def _inspect_all(files: _Unpacked, search: Search) -> list[Inspection]:
    """A DLL that another binary loads has been judged with it."""
    inspections: list[Inspection] = []
    loaded: set[str] = set()
    binaries = Binaries(files)
    with Wait("Inspecting") as wait:
        paths = sorted(files.members, key=lambda each: (_BINARIES.index(each.name[-4:].lower()), each))
        for path in wait.over(paths, "files"):
            if str(path) not in loaded:
                inspections.append(inspect_binary(path, search, binaries))
                loaded.update(inspections[-1].found.values())
    return inspections
