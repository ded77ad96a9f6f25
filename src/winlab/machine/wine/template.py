"""The prefix from which every machine starts. It is a tree, and nothing ever runs in it."""

import functools
import shutil
import struct
from pathlib import Path

from winlab.errors import LabError
from winlab.guest.batch.wine import TAR
from winlab.machine.runtime import PROGRAM, agent_tree, interpreter_tree
from winlab.machine.wine import cmd, exports, stock
from winlab.machine.wine.prefix import (
    INSTALL,
    Prefix,
    runs_32_bits,
    windows_path,
    wine,
    wine_release,
    wineserver,
)
from winlab.store.trees import Tree, make_tree, sha256_of
from winlab.waits import Wait, note

AGENT = r"C:\wl\agent"
CONSOLE = Path(__file__).with_name("launchers") / "console.exe"
WITH_A_CONSOLE = r"C:\windows\winlab\console.exe"  # on no PATH

# Raise this when Wine must make its prefix differently.
REVISION = 2

# No build needs these, and they are a third of the time that a machine takes to start.
_ON_DEMAND, _NEVER = ("PlugPlay", "Eventlog"), ("winebus", "wineusb", "winehid", "winebth")
_IDLE_SERVICES = dict.fromkeys(_ON_DEMAND, 3) | dict.fromkeys(_NEVER, 4)


def template() -> Tree:
    """Wine's own prefix, changed to be more like stock Windows."""
    return make_tree("windows", [wine_release(), runs_32_bits(), REVISION, _recipe()], _change)


@functools.cache
def _recipe() -> list[str]:
    modules = (__file__, cmd.__file__, exports.__file__, stock.__file__)
    return [sha256_of(Path(file)) for file in (*modules, exports.STRICT, exports.STRICT_32, cmd.CMD, CONSOLE)]


def _create(folder: Path) -> None:
    note("Setting up Wine (once)")
    prefix = Prefix(folder)
    try:
        if status := prefix.run(wine(), "winecfg", "-v", "win10"):
            raise LabError(
                f"{wine_release()} could not make a 64-bit Windows folder (exit status {status})",
                f"Check that the disk has 1 GB free, and that 64-bit Wine is installed: {INSTALL}",
            )
        cmd.set_aside_if_faulty(prefix.drive_c, prefix.start, windows_path(agent_tree().files / PROGRAM))
        prefix.run(wineserver(), "-w")  # the registry is on disk only when the server has ended
    finally:
        prefix.switch_off()
        prefix.remove_servers_folder()
    for entry in folder.iterdir():
        if entry.name != "drive_c" and entry.suffix != ".reg":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for entry in list(prefix.drive_c.rglob("*")):
        if entry.is_symlink():  # Documents and the like lead to the home folder
            entry.unlink()
            entry.mkdir()
        elif entry.is_file():
            _drop_debug_sections(entry)


def _drop_debug_sections(file: Path) -> None:
    """They are two thirds of a prefix. Wine runs its originals, which keep them."""
    with file.open("r+b") as image:
        headers = bytearray(image.read(4096))
        if not headers.startswith(exports.BUILTIN, 64):
            return
        (start,) = struct.unpack_from("<I", headers, 60)
        count, optional_size = struct.unpack_from("<H12xH", headers, start + 6)
        end = None
        for at in reversed([start + 24 + optional_size + 40 * number for number in range(count)]):
            if not headers.startswith(b"/", at):  # their names are too long for the table
                break
            (end,) = struct.unpack_from("<I", headers, at + 20)
            headers[at : at + 8], headers[at + 16 : at + 24] = b".dropped", bytes(8)
        if end:
            headers[start + 12 : start + 20] = bytes(8)  # the symbols, which came after them
            image.seek(0)
            image.write(headers)
            image.truncate(end)


def _change(folder: Path) -> None:
    wait = Wait("Setting up Wine", "wine", typical=15)
    wines = make_tree("wine", [wine_release(), runs_32_bits(), REVISION], _create, wait)
    shutil.copytree(wines.files, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (folder / ".update-timestamp").write_text("disable\n")
    with (folder / "system.reg").open("a") as registry:
        for service, start in _IDLE_SERVICES.items():
            registry.write(
                f'\n[System\\\\CurrentControlSet\\\\Services\\\\{service}]\n"Start"=dword:{start:08x}\n'
            )
    with (folder / "user.reg").open("a") as registry:  # or else a name that starts with a dot is hidden
        registry.write('\n[Software\\\\Wine]\n"ShowDotFiles"="Y"\n')
    windows = Prefix(folder).drive_c / "windows"
    for system in ("system32", "syswow64"):
        stock.remove_extras(windows / system)
    stock.add_tar(windows)
    shutil.copyfile(
        interpreter_tree().files / "vcruntime140.dll", (windows / TAR).with_name("vcruntime140.dll")
    )
    exports.install(windows)
    (windows / "winlab").mkdir()
    shutil.copy(CONSOLE, windows / "winlab")
    cmd.install(windows.parent, rf"{AGENT}\{PROGRAM}")
