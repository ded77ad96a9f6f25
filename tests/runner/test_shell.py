import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

import pytest

from tests.running import WINLAB, run_matrix, winlab
from tests.standins.winrm_host import write_lab
from winlab.report.text.phrases import printable

pytest_plugins = ["tests.standins.hosts"]

MATRIX = """
matrix: {python: [3.11], code: [0, 3]}
steps:
  - run: echo built> sub\\made.txt
  - {run: "exit ${{ matrix.code }}", cwd: sub, env: {MODE: "mode ${{ matrix.code }}"}}
  - run: del sub\\made.txt
"""
TYPED = "type made.txt\necho %MODE%\ncd ..\nset NEW=é\nnothing-here\necho %NEW%\ntype sub\\source.txt\n"
TYPED += "for %f in (sub\\s*.txt) do echo %~nf is 100% %NEW:é=e%\nexit\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    run_matrix(
        folder, MATRIX, "--only=code=3", files={"sub/source.txt": "as it was", "sub/bug.py": "x = 21\nx"}
    )
    (folder / "sub/source.txt").write_text("edited since")
    return folder


def test_the_prompt_stands_where_the_cell_failed_with_the_source_of_that_run(project):
    done = subprocess.run([*WINLAB, "shell", "out"], cwd=project, input=TYPED, capture_output=True, text=True)
    for expected in ("\\src\\sub>built", "sub>mode 3", "[exit code 9009]", "\\src>é", "as it was"):
        assert expected in done.stdout, done.stderr
    assert "source is 100% e" in done.stdout
    assert f"3 of {project.name}, failed in the run " in done.stderr
    assert done.returncode == 0
    assert 'no finished cell "4"' in winlab("shell", "out", "4", cwd=project).stderr


class Terminal:
    """A real pseudo-terminal, as the controlling one of a program."""

    def __init__(self, command, cwd):
        self.master, slave = pty.openpty()
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
        self.process = subprocess.Popen(command, cwd=cwd, preexec_fn=lambda: os.login_tty(slave))
        os.close(slave)

    def type(self, keys, until):
        os.write(self.master, keys.encode())
        screen, deadline = b"", time.monotonic() + 240
        while until not in printable(screen.decode(errors="replace")):
            assert time.monotonic() < deadline, f"{until!r} never came: {screen!r}"
            assert self.process.poll() is None, screen.decode(errors="replace")
            if select.select([self.master], [], [], 1)[0]:
                with suppress(OSError):  # the program has ended
                    screen += os.read(self.master, 4096)


@contextmanager
def shell_in(project, *flags):
    terminal = Terminal([*WINLAB, "shell", "out", *flags], project)
    before = termios.tcgetattr(terminal.master)
    try:
        terminal.type("", "\\src\\sub>")
        yield terminal
        os.write(terminal.master, b"exit\r")
        assert terminal.process.wait(60) == 0
        assert termios.tcgetattr(terminal.master) == before
    finally:
        terminal.process.kill()
        os.close(terminal.master)


def test_in_a_terminal_pdb_the_repl_line_editing_and_ctrl_c_work(project):
    with shell_in(project) as terminal:
        terminal.type("type made.txx\x7ft\r", "built")
        terminal.type("python -m pdb bug.py\r", "(Pdb)")
        terminal.type("next\r", "(Pdb)")
        terminal.type("p x * 2\r", "42")
        terminal.type("quit\r", "sub>")
        terminal.type("python -q\r", ">>>")
        terminal.type("import os, time; 'é' * 2, os.isatty(0)\r", "True)")
        terminal.type("os.get_terminal_size()\r", "columns=100")
        terminal.type("111*3\x1b[D\x1b[D1\r", "3333")  # the left arrow
        terminal.type("\x1b[A\r", "3333")  # the line before
        terminal.type("print('a' + 'sleep'); time.sleep(600)\r", "asleep")
        terminal.type("\x03", "KeyboardInterrupt")
        terminal.type("exit()\r", "sub>")
        terminal.type("never\x03", "sub>")
        terminal.type("set /a 6*7\r", "42")


@pytest.mark.slow
@pytest.mark.parametrize("server", ["endpoint", "sshd"])
def test_a_remote_machine_has_a_terminal_too(project, server, request):
    write_lab(project, request.getfixturevalue(server).entry())
    with shell_in(project, "--lab=lab.yml", "--no-replay") as terminal:
        terminal.type("python -c \"print(input('na' + 'me?').upper(), flush=True); input()\"\r", "name?")
        terminal.type("wine\r", "WINE")
        terminal.type("\x03", "sub>")
