"""One cell's detached process: `python -m guest.cell.supervisor CELL [PID]`.

It does the tasks that agents leave in its mailbox, so a step goes on when the line drops. Given a PID, it
gives up as soon as that process ends.
"""

import os
import sys
import threading
import time
from contextlib import closing, nullcontext, suppress

from ..disk import LOW_DISK, ROOT, area, free_bytes, read_json, remove, write_json
from ..protocol.operations import RefusedError, describe, operation
from ..windows import session
from ..windows.signals import try_lock
from ..windows.win32 import close_handle, kernel32, open_process, signalled
from .mailbox import Mailbox, remove_orphans
from .work import Work

IDLE_HOURS = 24  # how long finished steps wait for `winlab run --resume`

_SYNCHRONIZE = 0x00100000
_NO_ERROR_DIALOGS = 0x8003  # for a missing DLL, a crash or an empty drive; steps inherit it


class Supervisor:
    def __init__(self, cell: str, watched_pid: int | None) -> None:
        self._mailbox = Mailbox(cell)
        self._watches = watched_pid is not None
        self._watched = open_process(_SYNCHRONIZE, False, watched_pid) if self._watches else None
        self._work = Work(cell, self._cancelled)
        self._next_look = 0.0

    def run(self) -> None:
        alive = try_lock(self._mailbox.path("alive"))
        if alive is None or self._mailbox.has("born"):
            return
        write_json(self._mailbox.path("born"), os.getpid())
        self._mailbox.to_agent.set()
        try:
            self._serve()
        finally:
            with suppress(OSError):
                self._work.close()
            remove(self._mailbox.path("born"))
            close_handle(alive)
            remove(self._mailbox.folder)
            self._mailbox.to_agent.set()
            remove_orphans()

    def _serve(self) -> None:
        last_task = time.monotonic()
        while not self._cancelled_now() and time.monotonic() - last_task < IDLE_HOURS * 3600:
            waiting = [name for name in os.listdir(self._mailbox.folder) if name.endswith(".task")]
            for name in waiting:
                self._do(name.removesuffix(".task"))
                last_task = time.monotonic()
            if not waiting:
                self._mailbox.to_supervisor.wait(0.25)

    def _do(self, name: str) -> None:
        task = read_json(self._mailbox.path(f"{name}.task"))
        if task is None:
            return
        if self._mailbox.has(f"{name}.out"):  # asked for twice
            remove(self._mailbox.path(f"{name}.task"))
            return
        try:
            with open(self._mailbox.path(f"{name}.out"), "wb") as output:
                remove(self._mailbox.path(f"{name}.task"))  # it may hold secrets
                result = {"value": getattr(self._work, task["method"])(output, **task["arguments"])}
        except Exception as error:
            full = isinstance(error, OSError) and free_bytes() < LOW_DISK  # which shows as many errors
            result = {"error": describe(RefusedError(f"the disk of {ROOT} is full") if full else error)}
        if not self._cancelled_now():
            write_json(self._mailbox.path(f"{name}.done"), result)
            self._mailbox.to_agent.set()

    def _cancelled(self) -> bool:
        """Cheap enough to ask for each piece of a step's output."""
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + 0.5
        return self._cancelled_now()

    def _cancelled_now(self) -> bool:
        orphaned = self._watches and (not self._watched or signalled(self._watched))
        return orphaned or self._mailbox.has("cancel")


def _prepare_for_steps() -> None:
    import _signal  # type: ignore[import-not-found]

    # A step shares this console, and may send Ctrl-C or Ctrl-Break to all of it.
    for number in (_signal.SIGINT, _signal.SIGBREAK):
        _signal.signal(number, lambda *_: None)
    kernel32.SetErrorMode(_NO_ERROR_DIALOGS)


@operation
def begin_here(cell: str) -> None:
    """In a thread of the agent, for a machine that ends with it. That saves starting a second Python."""
    with closing(Mailbox(cell)) as mailbox:
        area("cells", cell)
        _prepare_for_steps()
        thread = threading.Thread(target=Supervisor(cell, None).run, daemon=True)
        thread.start()
        while thread.is_alive() and not mailbox.has("born"):
            mailbox.to_agent.wait(0.1)


def main(cell: str, watched_pid: str = "") -> None:
    _prepare_for_steps()
    session.stay_awake()
    with nullcontext() if watched_pid else session.profile_kept_loaded():
        Supervisor(cell, int(watched_pid) if watched_pid else None).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
