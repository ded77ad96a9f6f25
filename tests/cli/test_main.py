import subprocess
import sys

import pytest
import typer

from tests.running import winlab
from winlab.cli.main import build_app

HEAVY = {
    "boto3",
    "distributed",
    "fabric",
    "jinja2",
    "pefile",
    "pydantic",
    "rattler",
    "requests",
    "rich",
    "ruamel",
}


def commands(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name)) if hasattr(inner, "commands") else [((*path, name), inner)]


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "winlab", "--help"], capture_output=True, text=True
    )
    assert "matrix" in done.stdout
    assert not HEAVY & {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }


@pytest.mark.parametrize(("path", "command"), list(commands(typer.main.get_command(build_app()))))
def test_each_commands_help_has_an_example(path, command):
    assert f"winlab {' '.join(path)}" in command.help


def test_the_list_of_commands_cuts_no_sentence_short():
    assert "..." not in winlab("--help").stdout.partition("Commands:")[2]


def test_the_version_is_printed():
    assert winlab("--version").stdout.startswith("winlab 0.")


@pytest.mark.parametrize(("path", "command"), list(commands(typer.main.get_command(build_app()))))
def test_no_usage_line_doubles_its_brackets(path, command):
    assert "[[" not in " ".join(command.collect_usage_pieces(typer.Context(command)))
