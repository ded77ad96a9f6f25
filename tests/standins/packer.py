"""The real Packer, for tests."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.standins.programs import program
from winlab.home import shipped


def use_packer(monkeypatch):
    """Debian's, which has the builders built in, or else conda-forge's. True if it is Debian's."""
    if not shutil.which("packer"):
        use_new_packer(monkeypatch)
    return "1.6." in subprocess.run(["packer", "version"], capture_output=True, text=True).stdout


def for_debians_packer(folder, monkeypatch, endpoint="http://127.0.0.1:9"):
    """The templates, without the one block that its Amazon builder lacks, and with AWS at `endpoint`."""
    templates = shutil.copytree(shipped("packer"), folder / "templates")
    amazon = templates / "amazon-ebs/image.pkr.hcl"
    text, found = re.subn(
        r"(?s)metadata_options {.*?}", f'custom_endpoint_ec2 = "{endpoint}"', amazon.read_text()
    )
    assert found == 1
    amazon.write_text(text.replace('"30m"', '"5m"'))  # a logon that fails must not hold a test for so long
    monkeypatch.setattr("winlab.images.packer.program.NEEDS_ITS_PLUGIN", set())
    monkeypatch.setattr("winlab.images.packer.build.shipped", lambda _: templates)
    return templates


def use_new_packer(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(program('packer')).parent}{os.pathsep}{os.environ['PATH']}")
