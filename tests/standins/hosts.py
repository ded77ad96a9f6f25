"""Fixtures for tests that need a remote host."""

import secrets

import pytest

from tests.standins.sshd import Sshd
from tests.standins.windows import Windows
from tests.standins.winrm.endpoint import Endpoint


@pytest.fixture(scope="session")
def windows():
    """Shared between tests, so that it boots and gets the agent once."""
    with Windows() as windows:
        yield windows


@pytest.fixture
def bare_root():
    """A folder of the shared host in which winlab has never been."""
    return rf"C:\w{secrets.token_hex(2)}"


@pytest.fixture
def cat(windows):
    """A command that gives its input back."""
    windows.write(
        r"C:\cat.py", "a, b = open(0, 'rb', 0), open(1, 'wb', 0)\nwhile b.write(a.read(1 << 16)): pass\n"
    )
    return rf"{windows.shell[0]} C:\cat.py"


@pytest.fixture
def endpoint(windows):
    with Endpoint(windows) as endpoint:
        yield endpoint


@pytest.fixture
def sshd(windows, monkeypatch, tmp_path):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))  # the user's own keys stay out of it
    with Sshd(windows) as sshd:
        yield sshd
