"""A cell's work folder, and the tasks that its supervisor does there.

    C:\\wl\\<8 hex>\\  src\\  home\\  tmp\\  and a folder for each layer

Each task takes the file to which its output goes; the controller reads that by offset.
"""

import binascii
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

from ..batch import ignored
from ..batch.programs import INCREMENTAL, which
from ..batch.script import cut_short, refuse_folded
from ..batch.wine import is_wine
from ..crashes.job import WatchedJob
from ..disk import LOW_DISK, ROOT, area, free_bytes, read_json, remove, under, walk, write_files, write_json
from ..protocol.archives import index, pack, select
from ..protocol.inbox import uploaded
from ..protocol.operations import RefusedError, find
from ..trees import copy_out
from ..windows.processes import TIMED_OUT, Job, capture
from ..windows.win32 import kernel32
from . import environment
from .pool import Copy
from .shells import SHELLS
from .transcoder import Transcoder

Output = IO[bytes]

PATH_NOT_FOUND = 3
UNFIT_PROGRAM = (50, 193, 216, 14001)  # of a kind that is not supported, damaged, or with a bad manifest
UTF8 = 65001


class Work:
    def __init__(self, name: str, cancelled: Callable[[], bool]) -> None:
        self.folder = os.path.join(ROOT, name)
        self.source = os.path.join(self.folder, "src")
        self.env = environment.Environment()
        self.guards: list[Callable[[], None]] = []  # hooks' checks, made after each step
        self.stays: set[str] = set()  # files that hooks made for this machine, which `leave` does not pack
        self._cancelled = cancelled
        self._copies: dict[str, Copy] = {}
        self._jobs: list[Job] = []
        self._save_source: Callable[[], None] = lambda: None

    def populate(self, _: Output, source: str | None, layers: dict[str, str], files: dict[str, str]) -> None:
        """Copy the source and the layers, and write `files`, each named by a variable."""
        os.makedirs(self.source, exist_ok=True)
        self.env = environment.for_cell(self.folder)
        if source:
            copy_out(source, self.source)
        for name, key in layers.items():
            self._copies[name] = Copy(key, os.path.join(self.folder, name))
        for variable, content in files.items():
            self.env[variable] = os.path.join(self.env["USERPROFILE"], variable.lower())
            with open(self.env[variable], "wb") as file:
                file.write(binascii.a2b_base64(content))

    def keep(self, _: Output, name: str, setup: str, tree: str, changes: str | None) -> None:
        """Keep the source folder for the next incremental run. With `changes`, go on in the last one's."""
        from .kept import KeptSource

        kept = KeptSource(name, setup)
        if changes:
            kept.restore(self.source, changes)
        else:
            kept.begin(self.source)
        self.env[INCREMENTAL] = "1"
        self._save_source = lambda: kept.save(self.source, tree)

    def activate(
        self,
        _: Output,
        hooks: list[tuple[str, dict[str, Any]]],
        env: dict[str, str],
        search: dict[str, list[str]],
        caches: list[str],
        probes: dict[str, tuple[str, str, str | None]],
    ) -> dict[str, str]:
        """Enter the toolchain's environment. Returns what the hooks observed, and what each probe printed."""
        seen: dict[str, str] = {}
        for name, arguments in hooks:
            seen |= find(name)(self, **arguments) or {}
        self.env.assign(env)
        self.env.assign({name: area("caches", name.upper()) for name in caches})
        for name, folders in search.items():
            self.env.prepend(name, folders)
        return seen | {name: self.probe(*probe) for name, probe in probes.items()}

    def probe(self, program: str, arguments: str, key: str | None) -> str:
        """A pristine copy of one tree always says the same, so with a `key` it is asked once."""
        memory = os.path.join(area("seen"), key) if key else None
        if memory and (said := read_json(memory)):
            return str(said)
        path = which(program, self.env)
        if not path:
            raise RefusedError(f"{program}.exe is not on the cell's PATH")
        exit_code, output = capture(f'"{path}" {arguments}', self.env["TEMP"], self.env)
        said = output.decode(errors="replace")
        if memory and not exit_code:
            with suppress(OSError):
                write_json(memory, said)
        return said

    def step(
        self,
        log: Output,
        shell: str,
        script: str,
        cwd: str,
        env: dict[str, str],
        timeout: float,
        folded: Sequence[str] = (),
    ) -> dict[str, Any]:
        folder = os.path.normpath(os.path.join(self.source, cwd))
        if not os.path.isdir(folder):
            log.write(f"winlab: the step's cwd, {cwd}, is not a folder\r\n".encode())
            return {"exit_code": PATH_NOT_FOUND, "seconds": 0, "timed_out": False}
        variables = environment.Environment(self.env)
        variables.assign(env)
        refuse_folded(folded, folder, variables)
        path = os.path.join(area(self.folder, "steps"), str(len(self._jobs) + 1))
        command = SHELLS[shell](script, path, folder, variables)
        # Steps share the supervisor's console, and an earlier one may have run `chcp`.
        kernel32.SetConsoleCP(UTF8)
        kernel32.SetConsoleOutputCP(UTF8)
        try:
            job = WatchedJob(command, folder, variables, dumps=path)
        except OSError as error:
            if (code := getattr(error, "winerror", 0)) not in UNFIT_PROGRAM:
                raise
            log.write(f"{command}: [WinError {code}] {error.strerror}\r\n".encode())
            return {"exit_code": code, "seconds": 0, "timed_out": False}
        self._jobs.append(job)
        outcome = _follow(job, log, timeout, self._cancelled)
        outcome["crashes"] = job.report(log)
        if not outcome["exit_code"]:
            refuse_folded(folded, folder, variables)  # the step may have built the program
        if not outcome["exit_code"] and (why := cut_short(path)):
            log.write(f"\r\nwinlab: {why}\r\n".encode())
            outcome["exit_code"] = 1
        if not outcome["exit_code"] and (file := variables.get(ignored.VARIABLE)):
            outcome["warnings"] = (
                ignored.read(file) if is_wine() else ignored.of_processes(job.failed_commands)
            )
        if free_bytes() < LOW_DISK:  # even after exit code 0: many programs ignore a write that fails
            raise RefusedError(f"the disk of {ROOT} is full")
        for guard in self.guards:
            guard()
        return outcome

    def terminal(self, screen: Output, cwd: str, env: dict[str, str], size: tuple[int, int]) -> None:
        """A command prompt. It ends when the user leaves it."""
        from .terminal import Terminal

        folder, variables = (
            os.path.normpath(os.path.join(self.source, cwd)),
            environment.Environment(self.env),
        )
        variables.assign(env)
        cwd = folder if os.path.isdir(folder) else self.source
        terminal = Terminal(os.path.basename(self.folder), cwd, variables, size)
        self._jobs.append(terminal)
        terminal.serve(screen, self._cancelled)

    def binaries(self, _: Output) -> dict[str, list[str]]:
        from .binaries import survey

        return survey(self.folder, self.env)

    def collect(self, archive: Output, patterns: list[str], within: str) -> None:
        """Pack the files that `patterns` name, with their hashes."""
        import hashlib

        folder = os.path.join(self.folder, within)
        found = walk(folder) if os.path.isdir(folder) else ()
        hashes = {}
        for name in select((name for name, entry in found if entry.is_file()), patterns):
            with open(under(folder, name), "rb") as file:
                hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
        pack(archive, hashes, [(name, under(folder, name)) for name in hashes])

    def leave(self, archive: Output, changes: dict[str, tuple[list[str], list[str]]]) -> None:
        """Pack all that the steps made, for `arrive` on another machine.

        Layers go as their changes. The controller gives those of the layers that it put here itself.
        """
        self._end_jobs()
        names: list[str] = []
        removed: list[str] = []
        for top in ("src", "home", "tmp"):
            names += [top] + [f"{top}/{name}" for name, _ in walk(os.path.join(self.folder, top))]
        changes |= {top: copy.changes() for top, copy in self._copies.items()}
        for top, (different, gone) in changes.items():
            names += [f"{top}/{name}" for name in different]
            removed += [f"{top}/{name}" for name in gone]
        names = [name for name in names if name not in self.stays]
        folders = {name for name in names if os.path.isdir(under(self.folder, name))}
        files = [(name, under(self.folder, name)) for name in names if name not in folders]
        # With `work`, no two cells share an upload, which the first to arrive would use up.
        pack(archive, {"work": self.folder, "removed": removed, "folders": sorted(folders)}, files)

    def arrive(self, _: Output, sha256: str) -> None:
        archive = uploaded(sha256)
        with open(archive, "rb") as file:
            note, members = index(file)
        write_files(archive, members, self.folder)
        for name in note["removed"]:
            remove(under(self.folder, name))
        for name in note["folders"]:
            os.makedirs(under(self.folder, name), exist_ok=True)
        remove(archive)

    def _end_jobs(self) -> None:
        for job in self._jobs:
            job.end()

    def put_away(self, _: Output | None = None) -> None:
        """End the steps' processes, and save the source folder if it is kept."""
        self._end_jobs()
        save, self._save_source = self._save_source, lambda: None
        with suppress(OSError):  # then the next incremental run is a whole one
            save()

    def close(self) -> None:
        self.put_away()
        for copy in self._copies.values():
            with suppress(OSError):  # then it goes with the folder, and a later cell makes a new copy
                copy.give_back()
        remove(self.folder)


def _legacy_code_page() -> int:
    """Programs write in the console's code page, or else in the system's."""
    console = int(kernel32.GetConsoleOutputCP())
    return int(kernel32.GetACP()) if console in (UTF8, 0) else console


def _follow(job: Job, log: IO[bytes], timeout: float, cancelled: Callable[[], bool]) -> dict[str, Any]:
    started, timed_out = time.monotonic(), False
    transcoder = Transcoder(_legacy_code_page)
    for data in job.output():
        if data:
            log.write(transcoder.feed(data))
            log.flush()
        if not timed_out and (time.monotonic() - started > timeout or cancelled()):
            timed_out = True
            job.end()
    log.write(transcoder.finish())
    return {
        "exit_code": TIMED_OUT if timed_out else job.exit_code,
        "seconds": round(time.monotonic() - started, 3),
        "timed_out": timed_out,
    }
