"""The disk of one Wine machine, as the controller fills it before a cell and clears it afterwards.

WINLAB_HOME/wine/  lent/ID/     the prefix of a machine that is in use
                   pool/KEY/    copies of a tree, ready for the next machine
                   caches/  kept/  seen/  pinned/    those folders of C:\\wl that outlast a machine
"""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from filelock import FileLock, Timeout

from winlab.home import home
from winlab.machine.runtime import PROGRAM, agent_tree
from winlab.machine.wine.copies import Copy, copy_tree
from winlab.machine.wine.prefix import Prefix, windows_path
from winlab.machine.wine.sandbox import sandbox, why_no_sandbox
from winlab.machine.wine.template import AGENT, WITH_A_CONSOLE, template
from winlab.store.atomic import write_atomically
from winlab.store.files import remove_folder
from winlab.store.trees import Tree, name_of
from winlab.waits import Wait

_MOST_NOTES = 1 << 20  # bytes


@dataclass(frozen=True)
class Access:
    """What of the controller a machine may reach. Its programs find the folders on drive Z:."""

    writable: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    trusted: bool = True  # or else it has no caches, and later machines get nothing that Python compiled here


@dataclass(frozen=True)
class Note:
    """Something that strict.dll or the cmd interpreter has seen a step do."""

    kind: str
    path: str
    name: str


class Disk:
    def __init__(self, access: Access) -> None:
        windows, agent = template(), agent_tree()
        self._access, self._store = access, home("wine").resolve()
        self.prefix = Prefix(home("wine", "lent").resolve() / os.urandom(4).hex())
        self.root = self.prefix.drive_c / "wl"
        self._lease = _lease(self.prefix.path)
        self._lease.acquire()
        self._copies: dict[Path, Copy] = {}
        self.kept: list[str] = []
        self._absent: list[Note] = []
        self._notes_read, self._booted, self._kills = 0, False, _kills_for_memory()
        self._copy(windows, self.prefix.path)
        self._copy(agent, self.root / "agent")
        (self.root / "notes").touch()
        self._map_drives()

    def _copy(self, tree: Tree, folder: Path) -> None:
        with Wait(f"Copying {name_of(tree.key)}"):
            self._copies[folder] = Copy(tree, folder, self._store / "pool")

    def _map_drives(self) -> None:
        """Wine maps Z: to / only if it has to make `dosdevices` itself."""
        drives, drive_z = self.prefix.path / "dosdevices", self.prefix.path / "drive_z"
        drives.mkdir()
        (drives / "c:").symlink_to("../drive_c")
        shown = {Path(os.path.normpath(path)) for path in (*self._access.writable, *self._access.readable)}
        for folder in shown:
            if shown.isdisjoint(folder.parents):
                link = drive_z / folder.relative_to("/")
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(folder.resolve())
        if shown:
            (drives / "z:").symlink_to("../drive_z")

    def boot(self) -> "subprocess.Popen[bytes]":
        """Start Wine, and the agent in it."""
        if self._booted:
            self.prefix.switch_off()
        self._booted = True
        caches = [home("wine", "caches").resolve()] if self._access.trusted else []
        within = sandbox(
            writable=[self.prefix.path, *caches, *map(Path.resolve, self._access.writable)],
            readable=map(Path.resolve, self._access.readable),
        )
        agent = [WITH_A_CONSOLE, rf"{AGENT}\{PROGRAM}", "-m", "guest"]
        return self.prefix.start(agent, None, subprocess.STDOUT, within)

    def fill(self, work: str, source: Tree | None, layers: Mapping[str, Tree], caches: Iterable[str]) -> None:
        """Linux copies files many times faster than Wine, and this way no machine sees the store."""
        if source:
            with Wait("Copying the source"):
                copy_tree(source, self.root / work / "src")
        for name, tree in layers.items():
            if self.root / work / name not in self._copies:
                self._copy(tree, self.root / work / name)
        (self.root / "caches").mkdir(exist_ok=True)
        for name in map(str.upper, caches if self._access.trusted else ()):
            with suppress(FileExistsError):
                (self.root / "caches" / name).symlink_to(home("wine", "caches", name).resolve())
        drafts = shutil.ignore_patterns(".*")
        shutil.copytree(home("wine", "seen"), self.root / "seen", ignore=drafts, dirs_exist_ok=True)

    def remember(self) -> None:
        """Keep what the tools said of themselves, before a step can change it."""
        for file in (self.root / "seen").iterdir() if self._access.trusted else ():
            if not (kept := self._store / "seen" / file.name).exists() and _is_plain(file):
                write_atomically(kept, file.read_bytes())

    def changes(self, work: str) -> dict[str, tuple[list[str], list[str]]]:
        """For each layer, the names that are new or differ, and those that are gone."""
        return {path.name: copy.changes() for path, copy in self._copies.items() if path.parent.name == work}

    def keep(self, name: str) -> None:
        """Bring back C:\\wl\\kept\\`name` as the last machine left it, and save it again at the end."""
        self.kept.append(name)
        (self.root / "kept").mkdir(exist_ok=True)
        with suppress(FileNotFoundError):
            (self._store / "kept" / name).rename(self.root / "kept" / name)

    def is_toolchain(self, program: str) -> bool:
        """Whether a path of Wine's is a vendor's tool. Python's folder also holds what steps install."""
        layers = [path for path in self._copies if path.parent.parent == self.root and path.name != "python"]
        folders = [rf"C:\wl\{path.parent.name}\{path.name}" for path in layers]
        folders += map(windows_path, self._access.readable)
        return any(PureWindowsPath(program).is_relative_to(folder) for folder in folders)

    def short_of_memory(self) -> bool:
        """Whether Linux has killed any process for its memory since this was last asked."""
        before, self._kills = self._kills, _kills_for_memory()
        return self._kills > before

    def note_absent(self, libraries: Iterable[str]) -> None:
        """Given DLLs of Windows that a binary which did not load needs, note those that Wine lacks."""
        system = template().files / "drive_c/windows/system32"
        files = [name for name in map(str.lower, libraries) if not name.startswith(("api-", "ext-"))]
        self._absent += [Note("dll", "", name) for name in files if not (system / name).exists()]

    def new_notes(self) -> list[Note]:
        absent, self._absent = self._absent, []
        if not _is_plain(file := self.root / "notes"):
            return absent
        with file.open("rb") as notes:
            end = notes.seek(0, os.SEEK_END)
            notes.seek(max(self._notes_read, end - _MOST_NOTES))
            lines, self._notes_read = notes.read(_MOST_NOTES).decode(errors="replace").split("\n"), end
        return absent + [Note(*line.split("\t")) for line in dict.fromkeys(lines) if line.count("\t") == 2]

    def clear(self) -> None:
        """End every process. Copies go back to the pool, and whatever else is here is deleted."""
        self.prefix.switch_off()
        if why_no_sandbox():  # a sandbox has a /tmp of its own
            self.prefix.remove_servers_folder()
        for name in self.kept:
            if (folder := self.root / "kept" / name).resolve() == folder:
                with suppress(OSError):  # it is not there, or another run has saved its own
                    folder.rename(home("wine", "kept") / name)
        for pinned in self.root.glob("pinned/*"):
            (home("wine", "pinned") / pinned.name).touch()
        for copy in reversed(self._copies.values()):
            with suppress(OSError, RecursionError):  # then a later machine makes a new copy
                copy.give_back(with_compiled=self._access.trusted)
        self._copies.clear()
        _discard(self.prefix.path, self._lease)


def clear_abandoned() -> None:
    """Remove the machines of controllers that were killed."""
    for folder in filter(Path.is_dir, home("wine", "lent").resolve().iterdir()):
        with suppress(Timeout):
            (lease := _lease(folder)).acquire(timeout=0)
            Prefix(folder).switch_off()
            _discard(folder, lease)


def _kills_for_memory() -> int:
    with suppress(OSError), Path("/proc/vmstat").open() as counters:
        return sum(int(line.split()[1]) for line in counters if line.startswith("oom_kill "))
    return 0


def _lease(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _discard(folder: Path, lease: FileLock) -> None:
    remove_folder(folder)
    folder.with_suffix(".lock").unlink(missing_ok=True)
    lease.release()


def _is_plain(file: Path) -> bool:
    """A step may have put a link or a pipe in its place."""
    return file.resolve() == file and file.is_file()
