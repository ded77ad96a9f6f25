import os
import random
import subprocess
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from tests.standins.windows import Windows
from winlab.channels.channel import ChannelLostError
from winlab.channels.pipe import PipeChannel
from winlab.errors import MachineLostError
from winlab.machine.client import Machine
from winlab.machine.local import local_machine
from winlab.machine.runtime import PROGRAM, agent_tree
from winlab.machine.sync import send_trees
from winlab.machine.wine.prefix import windows_path
from winlab.machine.workspace import Setup, Workspace
from winlab.store.trees import make_tree
from winlab.waits import shown_on


@pytest.fixture(scope="module")
def windows():
    with Windows() as windows:
        yield windows


def start_agent(windows, env=None):
    command = [windows_path(agent_tree().files / PROGRAM), "-m", "guest"]
    return PipeChannel(windows.prefix.start(command, env, stderr=subprocess.STDOUT))


def tree_of(name, files, mtime=None):
    def build(folder):
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
            if mtime:
                os.utime(folder / path, (mtime, mtime))

    return make_tree(name, repr(files), build)


def run(workspace, name, script, **options):
    log = bytearray()
    outcome = workspace.run(name, script, log.extend, shell="agent", **options)
    return outcome, log.decode()


class Dropping:
    """Loses the line after a number of bytes, in either direction."""

    def __init__(self, channel, budget, sent):
        self.channel, self.budget, self.sent = channel, budget, sent

    def spend(self, data):
        self.budget -= len(data)
        if self.budget < 0:
            raise ChannelLostError("cut")
        return data

    def send(self, data):
        self.sent.append(len(data))
        self.channel.send(data[: self.budget])
        self.spend(data)

    def receive(self, timeout):
        return self.spend(self.channel.receive(timeout))

    def close(self):
        self.channel.close()


@pytest.fixture
def far_machine(windows, tmp_path):
    """Has a store of its own, and a line that drops."""
    dice, sent = random.Random(2), []
    root = {"WINLAB_ROOT": windows_path(tmp_path / "wl"), "WINLAB_AGENTS": windows_path(tmp_path / "agents")}
    (tmp_path / "agents").mkdir()
    machine = Machine(
        str(tmp_path), lambda: Dropping(start_agent(windows, root), dice.randrange(400_000), sent)
    )
    with closing(machine):
        yield machine, sent


def test_nothing_is_lost_or_done_twice_on_a_line_that_drops(far_machine, tmp_path):
    machine, _ = far_machine
    data = random.Random(1).randbytes(500_000)
    workspace = Workspace(machine)
    workspace.open(Setup(source=tree_of("dropping", {"dir/däta.bin": data})))
    script = "open('runs', 'a').write('x'); print(open('dir/däta.bin', 'rb').read(200_000).hex())"
    assert run(workspace, "step", script)[1] == data[:200_000].hex() + "\r\n"
    assert run(Workspace(machine, workspace.id), "step", script)[1] == data[:200_000].hex() + "\r\n"
    display = Mock()
    with shown_on(lambda: display):
        files = workspace.collect("files", ["**"], tmp_path / "back")
    fetching = display.ended.call_args.args[0]
    assert fetching.done == fetching.total > len(data)
    workspace.close()
    assert [file.path.read_bytes() for file in files] == [data, b"x"]
    assert not (tmp_path / "wl" / workspace.id).exists()


def test_a_second_sync_sends_only_what_changed(far_machine, tmp_path):
    machine, sent = far_machine
    files = {f"{number}.c": random.Random(number).randbytes(500) for number in range(200)}
    changed = {name: content for name, content in files.items() if name != "7.c"} | {"3.c": b"new"}
    for version in (files, changed):
        sent.clear()
        workspace = Workspace(machine)
        workspace.open(Setup(source=tree_of("syncing", version)))
        uploaded = sum(sent)
        back = workspace.collect("files", ["*"], tmp_path / workspace.id)
        workspace.close()
        assert {file.path.name: file.path.read_bytes() for file in back} == version
    assert uploaded < 4_000


def test_replaced_files_stop_taking_up_room(far_machine, tmp_path):
    machine, _ = far_machine
    files = {"large.bin": random.Random(0).randbytes(100_000), "dir/stays.c": b"stays", "empty": b""}
    for version in (files, files | {"large.bin": b"small"}, files | {"large.bin": b"small", "new.c": b"new"}):
        workspace, tree = Workspace(machine), tree_of("shrinking", version)
        workspace.open(Setup(source=tree))
        source = tmp_path / "wl" / workspace.id / "src"
        assert {name: (source / name).read_bytes() for name in version} == version
        workspace.close()
    assert sum(file.stat().st_size for file in (tmp_path / "wl" / "trees" / tree.key).iterdir()) < 1000


def test_what_has_not_been_used_for_a_month_is_removed(far_machine, tmp_path):
    machine, _ = far_machine
    stale, pinned, used = (tree_of(name, {"file": b"old"}) for name in ("stale", "pinned", "used"))
    send_trees(machine, [stale, pinned, used])
    machine.call("trees.pin", keys=[pinned.key])
    (tmp_path / "agents" / "agent-old").mkdir()
    for folder in [*tmp_path.glob("wl/trees/*"), *tmp_path.glob("agents/*")]:
        os.utime(folder, (0, 1e9))
    send_trees(machine, [used, fresh := tree_of("fresh", {"file": b"new"})])
    assert {folder.name for folder in tmp_path.glob("wl/trees/*")} == {pinned.key, used.key, fresh.key}
    assert not [*tmp_path.glob("agents/*"), *tmp_path.glob("wl/drafts/*")]


def test_a_tree_that_is_about_to_be_removed_is_no_base_for_another(far_machine, tmp_path):
    machine, _ = far_machine
    old, new = ([tree_of(name, {"same": b"same", "file": text}) for name in "ab"] for text in (b"1", b"2"))
    send_trees(machine, old)
    for folder in tmp_path.glob("wl/trees/*"):
        os.utime(folder, (0, 1e9))
    send_trees(machine, new)
    assert {folder.name for folder in tmp_path.glob("wl/trees/*")} == {tree.key for tree in new}


def test_two_trees_with_the_same_files_can_arrive_at_once(far_machine, tmp_path, monkeypatch):
    machine, _ = far_machine
    files = {"wheel.py": random.Random(3).randbytes(300_000)}
    slow, fast = (tree_of(name, files, mtime=1e9) for name in ("twin310", "twin311"))
    call_once = machine.call_once

    def overtaken(operation, *body, **arguments):
        if arguments.get("key") == slow.key:
            send_trees(machine, [fast])
        return call_once(operation, *body, **arguments)

    monkeypatch.setattr(machine, "call_once", overtaken)
    send_trees(machine, [slow])
    assert {folder.name for folder in tmp_path.glob("wl/trees/*")} == {slow.key, fast.key}


def test_two_cells_that_made_the_same_do_not_share_an_upload(far_machine, tmp_path):
    machine, _ = far_machine
    for name in ("one", "other"):
        workspace = Workspace(machine)
        workspace.open(Setup(source=tree_of("moving", {"file": b"same"})))
        workspace.leave(tmp_path / name)
        workspace.close()
    assert (tmp_path / "one").read_bytes() != (tmp_path / "other").read_bytes()


@pytest.mark.parametrize("far", [False, True])
def test_a_layer_is_put_right_before_another_cell_gets_it(far, far_machine):
    pristine = {"tool.exe": b"tool", "lib/a.txt": b"a", "lib/b.txt": b"b", "file": b"f"}
    layer = tree_of(f"vandalised{random.SystemRandom().randrange(10**6)}", pristine)
    look = (
        "import os, pathlib; os.chdir('../layer'); print(os.stat('lib/b.txt').st_ino);"
        "print(sorted((p.as_posix(), p.is_dir() or p.read_text()) for p in pathlib.Path().rglob('*')))\n"
    )
    harm = (
        "open('tool.exe', 'w').write('harm'); os.chmod('tool.exe', 0o444); os.remove('lib/a.txt');"
        "os.remove('file'); os.makedirs('file/new'); open('lib/new.txt', 'w').close()"
    )
    seen = []
    for _ in range(2):
        with closing(far_machine[0] if far else local_machine()) as machine:
            workspace = Workspace(machine)
            workspace.open(Setup(layers={"layer": layer}))
            seen.append(run(workspace, "step", look + harm))
            workspace.close()
    assert [outcome.exit_code for outcome, _ in seen] == [0, 0]
    assert seen[0][1] == seen[1][1]  # the same copy, by its inode, with the same content
    assert (layer.files / "tool.exe").read_bytes() == b"tool"


def test_no_process_under_wine_has_a_heap_that_could_land_on_windows_shared_page():
    with closing(local_machine()) as machine:
        workspace = Workspace(machine)
        workspace.open(Setup())
        agent = next(
            process
            for process in psutil.process_iter(["name", "environ"])
            if process.info["name"].startswith("winlab-agent")
            and (process.info["environ"] or {}).get("WINEPREFIX") == str(machine.disk.prefix.path)
        )
        maps = Path(f"/proc/{agent.pid}/maps").read_text()
        workspace.close()
    assert "7ffe0000-" in maps
    assert "[heap]" not in maps


def test_a_dead_supervisor_is_a_lost_machine():
    with closing(local_machine()) as machine:
        workspace = Workspace(machine)
        workspace.open(Setup())
        with pytest.raises(MachineLostError, match="supervisor is gone"):
            run(workspace, "step", "import os; os.kill(os.getppid(), 9)")


def test_the_agent_needs_no_dll_that_only_wine_has_and_no_path(windows):
    overrides = windows.prefix.environment()["WINEDLLOVERRIDES"] + ";vcruntime140,vcruntime140_1,msvcp140=n"
    bare = {"WINEDLLOVERRIDES": overrides, "WINEPATH": ""}
    with closing(Machine("bare", lambda: start_agent(windows, bare), patience=0)) as machine:
        workspace = Workspace(machine)
        workspace.open(Setup())
        imports = "import ctypes, hashlib, ssl, tarfile, urllib.request, winreg, zipfile, zlib"
        outcome, log = run(workspace, "step", imports, env={"PATH": ""})
        workspace.close()
    assert (outcome.exit_code, log) == (0, "")
