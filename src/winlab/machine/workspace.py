"""A cell's folder on a machine, and the steps that run in it.

Each method is one named task of the cell's supervisor. Asking for a task again never repeats it, so a
controller that died can open the same workspace and replay its calls.
"""

import base64
import hashlib
import io
import json
import secrets
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from winlab.errors import LabError
from winlab.guest.protocol.archives import content, index
from winlab.machine.client import Machine, Reply
from winlab.machine.masking import Mask
from winlab.machine.sync import deliver, send_trees, upload
from winlab.store.trees import Tree
from winlab.waits import Wait

Sink = Callable[[bytes], object]

WAIT = 5.0  # the longest that the agent holds a request, in seconds


@dataclass(frozen=True)
class Probe:
    """A program that says which version it is. With a `key`, the machine remembers its answer."""

    program: str
    arguments: str
    key: str | None = None


@dataclass(frozen=True)
class Hook:
    """An agent operation that enters an installed tool. It gets the `Work`, and returns what it saw."""

    operation: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    """What a workspace holds. In `env` and `search`, `{work}` stands for its folder."""

    source: Tree | None = None
    layers: Mapping[str, Tree] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)  # by the variable that names each
    hooks: tuple[Hook, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    search: Mapping[str, Sequence[str]] = field(default_factory=dict)
    caches: tuple[str, ...] = ()
    probes: Mapping[str, Probe] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    seconds: float
    timed_out: bool
    crashes: Sequence[Mapping[str, Any]] = ()  # a `minidump` is a file in the workspace's `steps` folder
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class CollectedFile:
    path: Path
    sha256: str
    size: int


def new_workspace_id() -> str:
    return secrets.token_hex(4)


class Workspace:
    def __init__(self, machine: Machine, workspace_id: str | None = None) -> None:
        self.machine = machine
        self.id = workspace_id or new_workspace_id()

    @property
    def folder(self) -> str:
        return f"{self.machine.facts['root']}\\{self.id}"

    def open(self, setup: Setup) -> dict[str, str]:
        """Returns what the hooks observed, and what each probe printed."""
        if disk := self.machine.disk:
            disk.fill(self.id, setup.source, setup.layers, setup.caches)
            setup = replace(setup, source=None, layers={})
        send_trees(self.machine, filter(None, [setup.source, *setup.layers.values()]))
        if disk:
            self.machine.call("cell.supervisor.begin_here", cell=self.id)
        else:
            self.machine.call("cell.tasks.begin", cell=self.id, tied=self.machine.local_paths is not None)
        self.task(
            "populate",
            "populate",
            source=setup.source and setup.source.key,
            layers={name: tree.key for name, tree in setup.layers.items()},
            files={name: base64.b64encode(data).decode() for name, data in setup.files.items()},
        )
        seen: dict[str, str] = self.task(
            "activate",
            "activate",
            hooks=[(hook.operation, dict(hook.arguments)) for hook in setup.hooks],
            env={name: self._fill(value) for name, value in setup.env.items()},
            search={name: list(map(self._fill, folders)) for name, folders in setup.search.items()},
            caches=setup.caches,
            probes={
                name: (probe.program, probe.arguments, probe.key) for name, probe in setup.probes.items()
            },
        )
        if disk:
            disk.remember()
        return seen

    def _fill(self, text: str) -> str:
        return text.replace("{work}", self.folder)

    def run(
        self,
        name: str,
        script: str,
        log: Sink,
        *,
        shell: str = "cmd",
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        timeout: float = 6 * 3600,
        folded: Sequence[str] = (),
    ) -> Outcome:
        """Run a step, or attach to it if `name` has been started. `log` gets its output as UTF-8."""
        step = {"shell": shell, "script": script, "cwd": cwd, "env": dict(env or {}), "timeout": timeout}
        return Outcome(**self.task(name, "step", log, **step, folded=folded))

    def collect(
        self,
        name: str,
        patterns: Sequence[str],
        dest: Path,
        masked: Collection[str] = (),
        within: str = "src",
    ) -> list[CollectedFile]:
        """Fetch the files that `patterns` name into `dest`, with the `masked` secrets overwritten."""
        with tempfile.TemporaryFile(dir=dest.parent) as archive:
            self._fetch(name, "collect", archive, patterns=list(patterns), within=within)
            return store_files(archive, dest, masked)

    def leave(self, parcel: Path) -> None:
        """Write all that the steps made to `parcel`, so that the cell can go on elsewhere."""
        changes = self.machine.disk.changes(self.id) if self.machine.disk else {}
        with parcel.open("wb") as file:
            self._fetch("leave", "leave", file, changes=changes)

    def _fetch(self, name: str, method: str, file: IO[bytes], /, **arguments: Any) -> None:
        with Wait(f"Fetching files from {self.machine.name}") as wait:
            self._follow(name, method, arguments, file.write, wait)

    def arrive(self, parcel: Path) -> None:
        self.task("arrive", "arrive", sha256=upload(self.machine, parcel))

    def close(self) -> None:
        """End the cell's processes, put its layers back and remove its folder."""
        if disk := self.machine.disk:
            if disk.kept:
                self.task("put-away", "put_away")
            return  # closing the machine does all that, and sooner
        while not self.machine.call("cell.tasks.end", cell=self.id, wait=WAIT).value:
            pass

    def task(self, name: str, method: str, output: Sink | None = None, /, **arguments: Any) -> Any:
        """Have the supervisor call a method of `guest.cell.work.Work`, once for each `name`."""
        return self._follow(name, method, arguments, output)

    def _follow(
        self,
        name: str,
        method: str,
        arguments: Mapping[str, Any],
        output: Sink | None,
        shown: Wait | None = None,
    ) -> Any:
        """Each reply brings more of the task's output, and the last its result."""
        request: dict[str, Any] | None = {"method": method, "arguments": arguments}
        text, offset = json.dumps({**(request or {}), "cell": self.id}).encode(), 0

        def ask() -> Reply:
            nonlocal request
            if request and "method" in request and len(text) > self.machine.chunk:
                # A bundle of certificates, say, may be more than one connection ever carries.
                request = {"uploaded": deliver(self.machine, io.BytesIO(text))}
            # On a line that keeps dropping, chunks shrink, and so does the wait.
            limit = self.machine.chunk
            wait = min(WAIT, limit / (1 << 16))
            return self.machine.call_once(
                "cell.tasks.task",
                cell=self.id,
                name=name,
                request=request,
                offset=offset,
                limit=limit,
                wait=wait,
            )

        while True:
            reply = self.machine.persist(ask)
            request, offset = None, offset + len(reply.body)
            if output and reply.body:
                output(reply.body)
            if shown:
                shown.advance(len(reply.body))
                shown.total = reply.value and offset + reply.value.get("unread", 0)
            if reply.value and "unread" not in reply.value:
                return self.machine.value_of(reply.value)


def store_files(archive: IO[bytes], dest: Path, masked: Collection[str]) -> list[CollectedFile]:
    mask = Mask(masked, same_length=True)
    hashes, members = index(archive)
    stored, taken = [], set()
    for member in members:
        path = dest / mask.text(member.name).replace("*", "_")
        while path in taken:  # two secrets were all that told them apart
            path = path.with_stem(f"{path.stem}_")
        taken.add(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        sent, kept = hashlib.sha256(), None
        with path.open("w+b") as file:
            for data in content(archive, member):
                sent.update(data)
                file.write(mask.feed(data))
            file.write(mask.finish())
            if mask.replaced:
                file.seek(0)
                kept = hashlib.file_digest(file, "sha256")
        if sent.hexdigest() != hashes.get(member.name):
            raise LabError(f"{member.name} changed while it was collected")
        stored.append(CollectedFile(path, (kept or sent).hexdigest(), member.size))
    return stored
