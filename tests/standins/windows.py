"""A bare Windows host: a Wine prefix of its own, with Windows' tar.exe and nothing of winlab."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from winlab.guest.batch.wine import TAR, WINES_OWN_CMD
from winlab.home import home
from winlab.machine.bootstrap import agents_folder
from winlab.machine.runtime import PROGRAM, agent_tree
from winlab.machine.wine.cmd import cmd_for
from winlab.machine.wine.prefix import Prefix, windows_path, wineserver
from winlab.machine.wine.template import AGENT, template

# The server outlives its last program by this many seconds, so the next one starts at once.
LINGER = 15
SHELL = Path(__file__).with_name("windows_shell.py")


class LingeringPrefix(Prefix):
    def start(self, *arguments, **options):
        self.run(wineserver(), f"-p{LINGER}")  # fails, harmlessly, when a server is up
        return super().start(*arguments, **options)


class Windows:
    """`with Windows() as windows:`. It takes a second to make and a few to boot; endpoints can share one."""

    wineserver = shutil.which("wineserver") or "/usr/lib/wine/wineserver"

    def __init__(self):
        _remove_leftovers()
        self.folder = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=home("test-hosts")))
        self.prefix = LingeringPrefix(self.folder)
        self.env = {}  # the machine's own variables
        self.shell = [windows_path(agent_tree().files / PROGRAM), windows_path(SHELL)]
        _copy_prefix(template().files, self.folder)
        _point_launchers_at_the_store(self.prefix.drive_c / "windows")
        # A shell runs Wine's own cmd.exe, so that the bootstrap is not only tried on winlab's interpreter.
        own = rf"C:\windows\system32\{WINES_OWN_CMD}.exe"
        self.cmd = own if self.path(own).exists() else r"C:\windows\system32\cmd.exe"
        # The bootstrap needs a tar.exe that starts without the agent.
        self.path(r"C:\windows\system32\tar.exe").unlink()
        for file in (self.prefix.drive_c / "windows" / TAR).parent.iterdir():
            if not (target := self.path(r"C:\windows\system32") / file.name).exists():
                os.link(file, target)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.switch_off()
        shutil.rmtree(self.folder, ignore_errors=True)

    def path(self, name):
        """Where a path on drive C: lies on Linux."""
        return self.prefix.drive_c / name[3:].replace("\\", "/")

    def write(self, name, content):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # it may be a hard link
        path.write_bytes(content if isinstance(content, bytes) else content.replace("\n", "\r\n").encode())
        return path

    def agents(self, root=r"C:\wl"):
        return self.path(rf"C:\users\winlab\{agents_folder(root)}")

    def with_agent(self):
        """As after a bootstrap, for tests that are about something else."""
        agent = agent_tree()
        shutil.copytree(agent.files, self.agents() / agent.key, copy_function=os.link)
        return self

    def start_shell(self, line, env=None):
        return self.prefix.start([*self.shell, "--stay"], {**self.env, **(env or {}), "SHELL_LINE": line})

    def switch_off(self):
        """Kill every process of this prefix. The next command boots it again."""
        for flag in ("-k9", "-w"):
            subprocess.run([self.wineserver, flag], env=self.prefix.environment(), capture_output=True)
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def processes(self):
        for process in psutil.process_iter(["environ", "cmdline"]):
            if (process.info["environ"] or {}).get("WINEPREFIX") == str(self.folder):
                yield process


def _copy_prefix(source, target):
    """Windows' own files are hard links. Wine rewrites the registry in place, so that is copied."""
    for file in [*source.glob("*.reg"), source / ".update-timestamp"]:
        shutil.copy2(file, target)
    (target / "dosdevices").mkdir()
    (target / "dosdevices/c:").symlink_to("../drive_c")
    (target / "dosdevices/z:").symlink_to("/")  # the tests' own way to the host
    for name in ("windows", "Program Files", "Program Files (x86)", "ProgramData"):
        skip = shutil.ignore_patterns("temp")
        shutil.copytree(source / "drive_c" / name, target / "drive_c" / name, True, skip, os.link)
    for name in ("windows/temp", "users/Public", "users/winlab/Temp", "users/winlab/AppData/Local"):
        (target / "drive_c" / name).mkdir(parents=True)


def _point_launchers_at_the_store(windows):
    for program in windows.glob("sys*/cmd.exe"):
        if program.read_bytes() == cmd_for(rf"{AGENT}\{PROGRAM}"):
            program.unlink()  # it is a hard link
            program.write_bytes(cmd_for(windows_path(agent_tree().files / PROGRAM)))
    """The programs that mend Wine start the local lab's agent, which a bare host lacks."""
    launcher, in_store = f"#!{AGENT}".encode(), f"#!{windows_path(agent_tree().files)}".encode()
    for program in [*windows.glob("sys*/*.exe"), *windows.glob("sys*/WindowsPowerShell/*/*.exe")]:
        if program.stat().st_size < 200_000 and launcher in (content := program.read_bytes()):
            program.unlink()
            program.write_bytes(content.replace(launcher, in_store))


def _remove_leftovers():
    for folder in home("test-hosts").iterdir():
        if not psutil.pid_exists(int(folder.name.partition("-")[0])):
            shutil.rmtree(folder, ignore_errors=True)
