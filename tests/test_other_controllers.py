"""macOS and Linux on ARM cannot run here, so winlab is only told that it is on them."""

import json
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.running import write_project
from tests.standins.windows_controller import ROOT

# The libraries are imported first, so that only winlab is misled.
PRETEND = """
import filelock, platform, platformdirs, pydantic, sys, urllib.request, zoneinfo
sys.platform, machine = sys.argv.pop(1), sys.argv.pop(1)
platform.machine = lambda: machine
from winlab.cli.main import main
main()
"""


@pytest.mark.usefixtures("empty_home")
@pytest.mark.parametrize(
    ("system", "machine", "named"), [("darwin", "x86_64", "macOS"), ("linux", "aarch64", "Linux on aarch64")]
)
def test_the_local_lab_says_why_not_and_what_to_do(tmp_path, system, machine, named):
    def winlab(*arguments):
        command = [sys.executable, "-c", PRETEND, system, machine, *arguments]
        return subprocess.run(command, cwd=tmp_path / "project", capture_output=True, text=True)

    write_project(tmp_path / "project", "steps: [run: echo hello]")
    run, doctor = winlab("run", "--json"), winlab("doctor")
    assert (run.returncode, doctor.returncode) == (3, 3)
    (cell,) = json.loads(run.stdout)["cells"]
    assert cell["status"] == "unavailable"
    for said in (cell["reason"], doctor.stdout):
        assert f"local lab does not run on {named}" in said
        assert "--lab" in said
        assert "apt-get" not in said


@pytest.mark.parametrize(
    "triple",
    ["aarch64-apple-darwin", "x86_64-apple-darwin", "aarch64-manylinux_2_28", "x86_64-pc-windows-msvc"],
)
def test_installing_needs_no_compiler(triple):
    pure_python = ["--no-binary=python-packer", "--no-binary=sh"]
    command = [find_uv_bin(), "pip", "compile", "pyproject.toml", "--only-binary=:all:", *pure_python]
    command += ["--python", sys.executable, f"--python-platform={triple}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "py-rattler==" in done.stdout
