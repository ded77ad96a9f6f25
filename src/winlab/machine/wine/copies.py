"""Private copies of trees. A cell takes one by renaming it, and it is put right before it goes back.

A file's time of change, which no program can set, shows whether it was touched. A rename has one winner, so
the pool needs no lock.
"""

import marshal
import os
import shutil
import stat
import struct
import sys
from contextlib import suppress
from pathlib import Path

from winlab.store.trees import Tree

Stamps = dict[str, tuple[object, ...]]  # by names with forward slashes, parents first

_CACHE = "__pycache__"


class Copy:
    def __init__(self, tree: Tree, folder: Path, pool: Path) -> None:
        self._tree, self._folder, self._pool = tree, folder, pool / tree.key
        self._pristine: Stamps = {}
        folder.parent.mkdir(parents=True, exist_ok=True)
        if self._take():
            self._repair()  # it may have been damaged where it lay
        else:
            copy_tree(tree, folder)
            self._pristine = _stamps(folder)
        self._inode = folder.lstat().st_ino

    def _take(self) -> bool:
        for record in self._pool.glob("*.stamps"):
            with suppress(OSError, EOFError, ValueError):
                self._pristine = marshal.loads(record.read_bytes())
                record.with_suffix("").rename(self._folder)
                record.unlink()
                return True
        return False

    def _is_there(self) -> bool:
        """A step may have put a link in its place, to a folder that must not be repaired."""
        return os.path.lexists(self._folder) and self._folder.lstat().st_ino == self._inode

    def changes(self) -> tuple[list[str], list[str]]:
        """The names that are new or differ, and those that are gone. What Python has compiled is left out."""
        now = _stamps(self._folder) if self._is_there() else {}
        different = [name for name in now if self._pristine.get(name) != now[name] and _CACHE not in name]
        return different, [name for name in self._pristine if name not in now]

    def give_back(self, with_compiled: bool) -> None:
        """No program may be left running. What Python has compiled from the tree's files saves seconds."""
        if not self._is_there():
            return
        self._repair(with_compiled)
        self._pool.mkdir(parents=True, exist_ok=True)
        place = self._pool / os.urandom(4).hex()
        self._folder.rename(place)
        place.with_suffix(".part").write_bytes(marshal.dumps(self._pristine))
        place.with_suffix(".part").rename(place.with_suffix(".stamps"))

    def _repair(self, with_compiled: bool = False) -> None:
        if (now := _stamps(self._folder)) == self._pristine:
            return
        for name in [name for name in now if self._pristine.get(name) != now[name]]:
            if with_compiled and self._is_compiled(name, now):
                self._pristine[name] = now[name]
            else:
                _remove(self._folder / name)
        if not self._pristine.items() <= now.items():
            copy_tree(self._tree, self._folder)
            self._pristine = _stamps(self._folder)

    def _is_compiled(self, name: str, now: Stamps) -> bool:
        """A `__pycache__`, or a file in it that names the size and time of a source that is untouched."""
        folder, cache, file = name.partition(_CACHE)
        if not file:
            return bool(cache) and now[name] == _folder_stamp(self._folder)
        source = f"{folder}{file[1:].partition('.')[0]}.py"
        if now[name][0] != stat.S_IFREG or not name.endswith(".pyc") or source not in self._pristine:
            return False
        if now.get(source) != self._pristine[source]:
            return False
        details = (self._folder / source).stat()
        with (self._folder / name).open("rb") as compiled:
            return compiled.read(16)[4:] == struct.pack("<3I", 0, int(details.st_mtime), details.st_size)


def copy_tree(tree: Tree, target: Path) -> None:
    """Write what `target` lacks. As on Windows, `Include` and `include` become one folder."""
    target.mkdir(parents=True, exist_ok=True)
    places = {"": str(target)}
    for name, (kind, *_) in _stamps(tree.files).items():
        parent, _, own = name.rpartition("/")
        place = places.setdefault(name.lower(), f"{places[parent.lower()]}/{own}")
        if os.path.lexists(place):
            continue
        if kind == stat.S_IFDIR:
            Path(place).mkdir()
        elif (source := tree.files / name).is_file():
            shutil.copyfile(source, place)
            details = source.stat()  # with the same times, .pyc files stay valid and `make` rebuilds nothing
            os.utime(place, ns=(details.st_atime_ns, details.st_mtime_ns))


def _stamps(top: Path) -> Stamps:
    stamps: Stamps = {}
    waiting = [""]
    for folder in waiting:
        with os.scandir(f"{top}/{folder}") as entries:
            for entry in entries:
                name = folder + entry.name
                if entry.is_dir(follow_symlinks=False):
                    stamps[name] = _folder_stamp(entry.path)
                    waiting.append(f"{name}/")
                else:
                    found = entry.stat(follow_symlinks=False)
                    stamps[name] = (
                        stat.S_IFMT(found.st_mode),
                        found.st_ino,
                        found.st_size,
                        found.st_ctime_ns,
                    )
    return stamps


def _folder_stamp(path: str | Path) -> tuple[object, ...]:
    """Wine keeps a folder's attributes in its mode and its extended attributes."""
    extended: list[str] = []
    if sys.platform == "linux":
        with suppress(OSError):
            extended = os.listxattr(path)
    return stat.S_IFDIR, os.lstat(path).st_mode, *extended


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
