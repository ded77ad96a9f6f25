"""The steps of a cell: those whose `when` holds, filled in and named."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PureWindowsPath

from winlab.planning.cell import Runner, Shell, Step
from winlab.planning.combinations import Conditions
from winlab.planning.ids import folded, safe_name
from winlab.spec.matrix import Matrix
from winlab.spec.matrix_keys import StepKeys
from winlab.spec.template import fill_or

_SETUP_COMMAND = re.compile(
    r"(?:rem|set|setlocal|cd|pushd|mkdir|md|if|for|echo\s+off)\b|[:#(]", re.IGNORECASE
)


def fill_steps(
    written: Iterable[tuple[StepKeys, tuple[str, ...]]], axes: Mapping[str, str], runner: Runner
) -> tuple[Step, ...]:
    """Each step comes with the doubtful words of its folded lines."""
    steps: dict[str, Step] = {}  # by the name of its log, which must differ on any file system
    for keys, doubtful in written:
        run, shell = keys.run.fill(axes), fill_or(keys.shell, axes, Step.shell)
        name = base = fill_or(keys.name, axes, None) or _name_for(run, shell)
        repeat = 1
        while folded(safe_name(name)) in steps:
            repeat += 1
            name = f"{base}-{repeat}"
        steps[folded(safe_name(name))] = Step(
            name=name,
            run=run,
            shell=shell,
            timeout=fill_or(keys.timeout, axes, Step.timeout),
            env={variable: value.fill(axes) for variable, value in keys.env.items()},
            cwd=fill_or(keys.cwd, axes, Step.cwd),
            always=fill_or(keys.always, axes, False),
            continue_on_error=fill_or(keys.continue_on_error, axes, False),
            runs_on=fill_or(keys.runs_on, axes, runner),
            junit=fill_or(keys.junit, axes, None),
            folded=doubtful,
        )
    return tuple(steps.values())


def unmatched_steps(matrix: Matrix, every: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """A warning for each step whose `when` holds for none of these combinations."""
    for step in matrix.keys.steps:
        when = Conditions([step.when])
        if all(when.first(axes) is None for axes in every):
            name = (step.name and step.name.text({})) or _name_for(step.run.text({}), "cmd")
            yield f"the step {name} never runs: its `when` matches no cell"


def _name_for(script: str, shell: Shell) -> str:
    """The first program that a cmd script runs: `pytest` for `python -m pytest -q`."""
    if shell != "cmd":
        return shell
    for line in script.splitlines():
        command = re.sub(r"(?i)^call\s+", "", line.strip().lstrip("@"))
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|[^\s&|<>]+', command)]
        if not words or _SETUP_COMMAND.match(command):
            continue
        program = PureWindowsPath(words[0]).stem
        if program.lower() == "python" and len(words) > 2 and words[1] == "-m":
            program = words[2]
        elif program.lower() == "python" and len(words) > 1 and words[1].endswith(".py"):
            program = PureWindowsPath(words[1]).stem
        if re.match(r"\w", program):
            return safe_name(program)
    return shell
