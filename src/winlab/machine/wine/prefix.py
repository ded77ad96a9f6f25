"""Wine's programs, and how they are started in a prefix."""

import functools
import os
import re
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from winlab.errors import LabError
from winlab.machine.wine import cmd, exports, stock

INSTALL = "sudo apt-get install --no-install-recommends wine wine64 bubblewrap"

OVERRIDES = ";".join(
    (
        # These would open a dialog, download something, or write to the user's desktop.
        "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d",
        stock.OVERRIDE,
        cmd.OVERRIDE,
        exports.OVERRIDE,
    )
)

# Debian's Wine has no preloader, so Linux may start malloc's heap on 0x7ffe0000, which Windows reserves.
# About one process in 10,000 then dies as it starts, with exit code 1. This makes malloc use mmap, with or
# without huge pages. Turning address randomisation off would do too, but containers forbid that.
NO_BRK = "glibc.malloc.hugetlb=2"

_SIGKILL = 9


@dataclass(frozen=True)
class Prefix:
    path: Path

    @property
    def drive_c(self) -> Path:
        return self.path / "drive_c"

    def environment(self) -> dict[str, str]:
        """All that Wine gets from Linux: none of the controller's variables reach Windows programs."""
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.path),
            "USER": "winlab",
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(self.path),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": OVERRIDES,
            "GLIBC_TUNABLES": NO_BRK,
        }

    def start(
        self,
        arguments: Sequence[str],
        env: Mapping[str, str] | None = None,
        stderr: int = subprocess.PIPE,
        within: Sequence[str] = (),
    ) -> "subprocess.Popen[bytes]":
        """Start a Windows program on pipes, out of reach of the terminal's Ctrl-C. `within` is a sandbox."""
        return subprocess.Popen(
            [*within, wine(), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            cwd=self.drive_c,
            env=self.environment() | dict(env or {}),
            start_new_session=True,
        )

    def run(self, *command: str) -> int:
        quiet = subprocess.DEVNULL
        return subprocess.call(
            command, env=self.environment(), stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )

    def switch_off(self) -> None:
        """Kill every process of this prefix, and wait for its end. Wine gives each a session of its own."""
        mark = os.fsencode(f"\0WINEPREFIX={self.path}\0")
        while processes := [int(name) for name in os.listdir("/proc") if _has(name, mark)]:  # noqa: PTH208
            for process in processes:
                with suppress(ProcessLookupError):
                    os.kill(process, _SIGKILL)
            time.sleep(0.02)

    def remove_servers_folder(self) -> None:
        """Debian's server leaves one in /tmp for each prefix. Given a TMPDIR, its Wine 10 crashes."""
        with suppress(OSError, ValueError):
            if re.fullmatch(r"wine-\w{6}", name := (self.path / "wineserver").read_text()):
                shutil.rmtree(f"/tmp/{name}")


def _has(process: str, variable: bytes) -> bool:
    try:
        with open(f"/proc/{int(process)}/environ", "rb", buffering=0) as file:  # noqa: PTH123 (for speed)
            return variable in file.read()
    except (OSError, ValueError):
        return False


def windows_path(path: Path) -> str:
    """How Wine's programs name a file of the controller, if they are shown it."""
    return "Z:" + os.path.normpath(path.absolute()).replace("/", "\\")


def has_wine() -> bool:
    return shutil.which("wine") is not None


@functools.cache
def wine_release() -> str:
    """Such as `wine-8.0 (Debian 8.0~repack-4)`."""
    said = subprocess.run([wine(), "--version"], capture_output=True, text=True, env={"WINEDEBUG": "-all"})
    if said.returncode or not said.stdout.strip():
        raise LabError(f"Wine does not start: {said.stderr.strip()}", f"Install it again: {INSTALL}")
    return said.stdout.strip()


@functools.cache
def runs_32_bits() -> bool:
    """Distributions package that half apart. A prefix that was made without it never gains it."""
    top = Path(wine()).parents[1]
    return any(any(top.glob(f"{folder}/wine/i386-windows/ntdll.dll")) for folder in ("lib*", "lib/i386*"))


def wine_version() -> str:
    return wine_release().split()[0]


def wine() -> str:
    if program := shutil.which("wine"):
        return os.path.realpath(program)
    raise LabError("the local lab needs Wine, which is not installed", f"Install it: {INSTALL}")


def wineserver() -> str:
    places = (str(Path(wine()).parent), os.environ.get("PATH", os.defpath), "/usr/lib/wine")
    if server := shutil.which("wineserver", path=os.pathsep.join(places)):
        return server
    raise LabError("Wine is installed without wineserver", f"Install it again: {INSTALL}")
