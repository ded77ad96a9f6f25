"""A workspace that is equipped for one cell, and keeps the cell's secrets out of what comes back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from winlab.errors import LabError
from winlab.labs.lab import Lab, Preparing
from winlab.machine.masking import Mask
from winlab.machine.workspace import Hook, Outcome, Sink, Workspace
from winlab.planning.cell import Cell, Step
from winlab.runner.cell.incremental import open_kept
from winlab.runner.cell.secrets import masked_for, secrets_of
from winlab.store.trees import Tree
from winlab.toolchains.equip import equip, observe
from winlab.toolchains.layer import Layer
from winlab.toolchains.packages.pip.step_index import step_settings
from winlab.toolchains.proof import prove
from winlab.toolchains.providers import proofs
from winlab.toolchains.resolver import Resolver
from winlab.waits import Wait


@dataclass(frozen=True)
class Session:
    cell: Cell
    workspace: Workspace
    layers: Sequence[Layer]
    observed: dict[str, str]
    secrets: dict[str, str]
    masked: set[str]

    def run(self, name: str, step: Step, log: Sink) -> Outcome:
        """`name` is the task's: a step that has been started under it is not run again."""
        mask = Mask(self.masked)
        outcome = self.workspace.run(
            name,
            step.run,
            lambda output: log(mask.feed(output)),
            shell=step.shell,
            cwd=step.cwd,
            env={**self.secrets, **self.cell.env, **step.env},
            timeout=step.timeout,
            folded=step.folded,
        )
        log(mask.finish())
        return Outcome(**Mask(self.masked, same_length=True).within(vars(outcome)))


def set_up(
    cell: Cell, workspace: Workspace, source: Tree | None, resolver: Resolver, kept: str | None = None
) -> Session:
    """Fill the workspace with the source and the layers, and ask each tool what it is.

    `kept` names the folder that an incremental cell goes on in.
    """
    machine, secrets = workspace.machine, secrets_of(cell)
    index_env, index_files, passwords = step_settings(machine.local_paths)
    setup, layers = equip(machine, cell.needs, resolver)
    if cell.needs.long_paths:
        long_paths = Hook("windows.long_paths.enter", {"disposable": machine.disk is not None})
        setup = replace(setup, hooks=(long_paths, *setup.hooks))
    setup = replace(
        setup, source=source, env=index_env | dict(setup.env), files=index_files, caches=cell.caches
    )
    observed = observe(
        cell.needs, machine.facts, open_kept(kept, cell, workspace, setup) if kept else workspace.open(setup)
    )
    observed |= {name: value for layer in layers for name, value in layer.observed.items()}
    prove(workspace, proofs(cell.needs), layers)
    return Session(cell, workspace, layers, observed, secrets, masked_for(cell, passwords))


@contextmanager
def open_session(cell: Cell, lab: Lab, source: Tree | None, resolver: Resolver) -> Iterator[Session]:
    """A cell's folder outside any run, on a machine of the kind that `cell.needs.runner` names."""
    if isinstance(lab, Preparing):
        lab.prepare([cell.needs])
    with lab.lend(cell.needs) as machine:
        workspace = Workspace(machine)
        try:
            with Wait(f"Setting up {cell.id}"):
                session = set_up(cell, workspace, source, resolver)
            yield session
        finally:
            with suppress(LabError):
                workspace.close()
