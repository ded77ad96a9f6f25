"""Debian's real sshd on loopback, for whoever runs the tests. Its sessions run under Wine."""

import os
import pwd
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from winlab.channels.address import Address

SSHD = "/usr/sbin/sshd"


class Sshd:
    """`with Sshd(windows) as sshd:`. Other keywords are lines of sshd_config.

    With a `password` it has one account, which no other program sees. `powershell` is the path of a pwsh that
    is to be its DefaultShell.
    """

    def __init__(self, windows, *, password=None, powershell=None, **settings):
        if not os.access(SSHD, os.X_OK):
            pytest.skip("needs Debian's openssh-server")
        self.folder = Path(tempfile.mkdtemp(prefix="sshd-"))
        self.user = "ci" if password else pwd.getpwuid(os.getuid()).pw_name
        env = self._own_account(password) if password else None
        self.host_key, self.key = new_key(self.folder / "host"), new_key(self.folder / "client")
        self.port = free_port()
        self.known_hosts = self.folder / "known_hosts"
        self.trust(self.port)
        self.ssh_config = self.folder / "ssh_config"
        self.ssh_config.touch()
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.host_key,
            "AuthorizedKeysFile": f"{self.key}.pub",
            "PasswordAuthentication": "yes" if password else "no",
            "PermitRootLogin": "yes",
            "KbdInteractiveAuthentication": "no",
            "StrictModes": "no",
            "UsePAM": "no",
            "PidFile": "none",
            "PermitUserRC": "no",
            "SetEnv": f"HOME={self.folder}",  # keeps the user's own start-up files out of a session
            "PermitOpen": "127.0.0.1:*",
            "ForceCommand": f"exec /bin/sh {self._write_session(windows, powershell)}",
        } | settings
        config = self.folder / "sshd_config"
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # Debian's service makes it, and sshd insists on it
        # Wine's services would hold the pipes of the session that boots them, so it could never end.
        self._keeps_booted = windows.start_shell(f"{windows.cmd} /c echo up")
        self._keeps_booted.stdout.readline()
        self._process = subprocess.Popen([SSHD, "-D", "-f", config, "-E", self.folder / "log"], env=env)
        while "Server listening" not in self.log():
            assert self._process.poll() is None, self.log()
            time.sleep(0.02)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (self._process, self._keeps_booted):
            process.kill()
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def trust(self, port):
        with self.known_hosts.open("a") as file:
            file.write(f"[127.0.0.1]:{port} {Path(f'{self.host_key}.pub').read_text()}")

    def address(self, port=None, **changes):
        self.trust(port or self.port)
        files = {"key": self.key, "known_hosts": self.known_hosts, "ssh_config": self.ssh_config}
        return Address(**{"url": f"ssh://{self.user}@127.0.0.1:{port or self.port}", **files, **changes})

    def entry(self, port=None, **changes):
        """An item under `hosts` in a lab file."""
        files = {"key": self.key, "known-hosts": self.known_hosts, "ssh-config": self.ssh_config}
        return {"url": self.address(port).url, **{key: str(path) for key, path in files.items()}, **changes}

    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    def _own_account(self, password):
        """The variables under which nss_wrapper gives sshd these files for the system's."""
        if not (library := next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)):
            pytest.skip("needs Debian's libnss-wrapper")
        hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"], input=password.encode())
        files = {
            "PASSWD": f"ci:x:{os.getuid()}:{os.getgid()}::{self.folder}:/bin/sh\n"
            "sshd:x:65534:65534::/:/bin/false\n",
            "SHADOW": f"ci:{hashed.decode().strip()}:20000:0:99999:7:::\n",
            "GROUP": f"ci:x:{os.getgid()}:\n",
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
        return {"LD_PRELOAD": library, **{f"NSS_WRAPPER_{name}": self.folder / name for name in files}}

    def _write_session(self, windows, powershell):
        """Windows' sshd runs `cmd.exe /c "COMMAND"`, or gives PowerShell the command after -c."""
        env = [f"{name}={value}" for name, value in (windows.prefix.environment() | windows.env).items()]

        def under_wine(name, line):
            (script := self.folder / name).write_text(
                f"#!/bin/sh\ncd {shlex.quote(str(windows.prefix.drive_c))}\n"
                f"exec env -i {shlex.join(env)} SHELL_LINE={line} wine {shlex.join(windows.shell)}\n"
            )
            script.chmod(0o700)
            return script

        if not powershell:
            return under_wine("session", rf"""'{windows.cmd} /c '"\"$SSH_ORIGINAL_COMMAND\"" """)
        under_wine("cmd.exe", rf"""'{windows.cmd} '"$1 $2 \"$3\"" """)
        (script := self.folder / "session").write_text(
            f"export PATH={self.folder}:$PATH POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off\n"
            "export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1\n"
            f'exec {shlex.quote(str(powershell))} -c "$SSH_ORIGINAL_COMMAND"\n'
        )
        return script


def new_key(path, passphrase="", kind="ed25519"):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    return "::1"
