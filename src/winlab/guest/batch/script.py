"""How a `shell: cmd` step starts."""

import ntpath
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping

from ..protocol.operations import RefusedError, UnavailableError
from . import ignored
from .expansion import Parameters, expand_percents
from .programs import BATCH, INCREMENTAL, NATIVE, UNFOLD, find_program
from .strict import CUT_SHORT, parse_script, strict_batch
from .syntax import BatchSyntaxError, Chain, Command, For, split_built_in, split_program, walk
from .wine import INTERPRETER, is_stub, is_wine, refusal, system_program

Resolve = Callable[[str], str | None]


def command_line(script: str, path: str, cwd: str, env: dict[str, str]) -> str:
    """Write the step's batch file at `path`.cmd, and return the command line that runs it. Adds to `env`."""
    variables = {name.upper(): value for name, value in env.items()}
    file = f"{path}.cmd"

    def expand(text: str) -> str:
        """Empty where only cmd can tell: a name that is not set may be one of its own, such as %CD%."""
        try:
            return expand_percents(text, lambda name: variables[name.upper()], Parameters(file, [file], ""))
        except (KeyError, BatchSyntaxError):
            return ""

    def resolve(name: str) -> str | None:
        return find_program(expand(name), cwd, variables) if expand(name) else None

    script = script.replace("\r\n", "\n").rstrip("\n")
    interpreted = is_wine()  # even where nothing has mended its cmd.exe, as on a lent host
    try:
        batch = strict_batch(script, resolve, path, incremental=INCREMENTAL in variables)
        _refuse_stubs(script, resolve)
        direct = _without_a_shell(expand(script), resolve) if interpreted else None
        goes_on = _may_go_on(script, resolve)
    except BatchSyntaxError as error:
        escaped = re.sub(r"[&|<>^]", r"^\g<0>", str(error).replace('"', "'")).replace("%", "%%")
        batch, direct, goes_on = f"@1>&2 echo {escaped}\n@exit /b 255\n", None, False
    with open(file, "w", encoding="utf-8", newline="\r\n") as written:
        written.write(batch)
    if goes_on:
        env[ignored.VARIABLE] = f"{path}.ignored"
    cmd = f'"{sys.executable}" -m {INTERPRETER} cmd.exe' if interpreted else f'"{system_program("cmd")}"'
    # Without `call`, cmd may exit with 0 after an `exit /b` within a block.
    return direct or f'{cmd} /d /e:on /v:off /s /c "call "{file}""'


def cut_short(path: str) -> str | None:
    """Why the script of a step that exited with 0 did not reach its end, if it did not."""
    folder, marks = os.path.split(path + CUT_SHORT)
    for name in (name for name in os.listdir(folder) if name.startswith(marks)):
        with open(os.path.join(folder, name), encoding="ascii") as file:
            if line := file.read().strip():
                return (
                    f"the script ended at its line {line}, since a program there has become a batch file, "
                    "from which cmd never returns. Write `call` before it."
                )
    return None


def refuse_folded(words: Iterable[str], cwd: str, env: Mapping[str, str]) -> None:
    """`words` start lines that YAML joined to the one before."""
    variables = {name.upper(): value for name, value in env.items()}
    for word in words:
        name = re.sub(r"%(\w+)%", lambda found: variables.get(found[1].upper(), ""), word)
        if (find_program(name, cwd, variables) or "").lower().endswith((*NATIVE, *BATCH)):
            raise RefusedError(
                f"YAML joins the step's line that starts with {word} to the one before, as more arguments, "
                f"but {word} is a program. {UNFOLD}"
            )


def _may_go_on(script: str, resolve: Resolve) -> bool:
    """Whether a command may fail without ending the step, and without the script's asking."""
    for part in (part for statement in parse_script(script) for part in walk(statement)):
        if isinstance(part, Command):
            name = split_program(script[part.name_at : part.end])[0]
            is_batch = not split_built_in(part.text) and not (resolve(name) or name).lower().endswith(NATIVE)
            if is_batch or name.lower() in ("call", "cmd", "cmd.exe"):
                return True
        elif isinstance(part, For) or (isinstance(part, Chain) and part.operator == "&"):
            return True
    return False


def _refuse_stubs(script: str, resolve: Resolve) -> None:
    for part in (part for statement in parse_script(script) for part in walk(statement)):
        if isinstance(part, Command):
            text = re.sub(r"^call\s+", "", script[part.name_at : part.end], flags=re.IGNORECASE)
            program = None if split_built_in(text) else resolve(split_program(text)[0])
            if program and is_stub(program):
                raise UnavailableError(refusal(ntpath.basename(program)))


def _without_a_shell(line: str, resolve: Resolve) -> str | None:
    """Most steps only start one program, and need not wait for the interpreter to start first."""
    line = line.lstrip()
    if "\n" in line or "&" in line or len(line) > 8000 or re.search(r"[|<>^]", re.sub(r'"[^"]*"', "", line)):
        return None
    name, arguments = split_program(line)
    is_keyword = name.lower() in ("if", "for") or split_built_in(line)
    program = resolve(name) if name and not is_keyword else None
    return f'"{program}"{arguments}' if program and program.lower().endswith(NATIVE) else None
