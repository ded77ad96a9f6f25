"""What WinRM and SSH share: a logon takes several round trips, so a finished command's line is kept."""

from abc import ABC, abstractmethod
from contextlib import closing
from typing import Generic, Protocol, TypeVar

from winlab.channels.address import Address
from winlab.channels.channel import Channel
from winlab.channels.remote import Completed

LONGEST_RUN = 600.0  # seconds


class Line(Protocol):
    @property
    def broken(self) -> bool: ...

    def hang_up(self) -> None:
        """From any thread. Never raises."""


class Process(Channel, Protocol):
    def finish(self, stdin: bytes) -> Completed:
        """Give it all of its input, and wait for it to end."""


L = TypeVar("L", bound=Line)


class Lines(ABC, Generic[L]):
    """A `Remote` on which each command has a line to itself, so that losing one loses no other."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._idle: list[L] = []

    @abstractmethod
    def start(self, command: str) -> Process: ...

    def run(self, command: str, stdin: bytes = b"") -> Completed:
        with closing(self.start(command)) as process:
            return process.finish(stdin)

    def close(self) -> None:
        while line := self._take_idle():
            line.hang_up()

    def keep(self, line: L) -> None:
        if not line.broken:
            self._idle.append(line)

    def _take_idle(self) -> L | None:
        while True:
            try:
                line = self._idle.pop()
            except IndexError:
                return None
            if not line.broken:
                return line
            line.hang_up()
