"""A socket whose far end is a program's standard input and output."""

import socket
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress


def relay(command: str | Sequence[str], *, half_close: bool) -> socket.socket:
    """A `command` that is one string goes to the shell. With `half_close`, it outlives its input."""
    process = subprocess.Popen(
        command, shell=isinstance(command, str), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    ours, theirs = socket.socketpair()
    assert process.stdin
    assert process.stdout
    stdin, stdout = process.stdin, process.stdout

    def write(data: bytes) -> None:
        stdin.write(data)
        stdin.flush()

    def upward() -> None:
        _copy(theirs.recv, write)
        with suppress(OSError):
            stdin.close()
        if not half_close:
            process.terminate()

    def downward() -> None:
        with stdout, theirs:
            _copy(stdout.read1, theirs.sendall)  # type: ignore[attr-defined]
            with suppress(OSError):
                theirs.shutdown(socket.SHUT_RDWR)
        process.terminate()
        process.wait()

    for direction in (upward, downward):
        threading.Thread(target=direction, daemon=True).start()
    return ours


def _copy(read: Callable[[int], bytes], write: Callable[[bytes], None]) -> None:
    with suppress(OSError):
        while data := read(1 << 16):
            write(data)
