"""The `winlab` program."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import re
import signal
import sys
from typing import Annotated

import typer

from winlab import waits
from winlab.cli import commands
from winlab.cli.output import INTERRUPTED
from winlab.errors import WinlabError
from winlab.store.files import fix_for


def _display() -> waits.Display:
    from winlab.report.progress.display import TerminalDisplay

    return TerminalDisplay()


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"winlab {version('winlab')}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Build on Windows without owning it. In a project, start with `winlab init`, then `winlab run`. "
        "With a bug report, start with `winlab repro --from FILE --run`.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=module.name)
        else:
            first_sentence = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]  # or else it is cut short
            app.command(module.name, short_help=first_sentence)(command)
    app.callback()(_global_options)
    return app


def _configure_streams() -> None:
    """Windows gives a pipe the ANSI code page, which lacks most letters that logs and paths hold."""
    utf8 = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if utf8 else None, errors="backslashreplace")


def main() -> None:
    # Nearly all objects are those of imports and stay. Searching them for garbage is a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # CI systems and systemd stop a job with SIGTERM; paid machines must be given back then too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    _configure_streams()
    try:
        with waits.shown_on(_display):
            build_app()(prog_name="winlab")
    except WinlabError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        print(f"{error.filename}: {error.strerror}" if error.filename else error, file=sys.stderr)
        if fix := fix_for(error):
            print(f"  {fix}", file=sys.stderr)
        sys.exit(WinlabError.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
