"""The one pipeline of a cell, for every lab: layers, a machine, the steps, the artifacts, a verdict."""

import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from winlab.errors import LabError, MachineLostError, UnavailableError, WinlabError
from winlab.images.installed import portable_part
from winlab.labs.lab import Surveying
from winlab.machine.masking import Mask
from winlab.machine.workspace import Workspace, new_workspace_id
from winlab.plan.cell import Cell, Step
from winlab.results.records import CellResult
from winlab.run.bundling import with_bundle
from winlab.run.context import Context
from winlab.run.jobs import legs_of
from winlab.run.journal import Journal, read_journal
from winlab.run.leg import Leg
from winlab.run.verdict import is_due, judge
from winlab.spec.secrets import revealed
from winlab.store.files import fix_for

MACHINES_TRIED = 3


def result_of(cell: Cell, **fields: Any) -> CellResult:
    return CellResult(id=cell.id, axes=dict(cell.axes), expected=cell.expected, **fields)


def advance(cell: Cell, context: Context) -> CellResult | None:
    """Run the cell's next leg. Returns its result, or None if another leg is due.

    Whatever goes wrong outside the user's steps becomes the status `error`, and spares the other cells.
    """
    started, folder = time.monotonic(), context.folder.of_cell(cell.id)
    source: dict[str, str] = {}
    verdict: dict[str, Any] = {}
    try:
        context.progress.doing(cell.id, "installing")
        source = context.sources.snapshot(cell.source).record
        # Before a machine is held, and perhaps paid for.
        context.resolver.layers(portable_part(cell.needs))
        journal = read_journal(folder) or Journal(workspace=new_workspace_id())
        if due := _legs_due(cell, journal):
            later = [step for leg in due[1:] for step in leg]
            if not (journal.legs or journal.holder):
                _confirm_runners(cell, later, context)
            journal = _run_leg_somewhere(cell, journal, due[0], later, context)
        if not _legs_due(cell, journal):
            verdict = judge(cell, journal.steps, context.folder.path)
    except Exception as error:
        verdict = _verdict_on(error, folder)
    seen = read_journal(folder) or Journal(workspace="")
    seconds = round(seen.seconds + time.monotonic() - started, 3)
    if not verdict:
        seen.model_copy(update={"seconds": seconds}).save(folder)
        context.progress.doing(cell.id, "queued")
        return None
    kept = {name: getattr(seen, name) for name in ("steps", "artifacts", "observed", "packages", "layers")}
    result = result_of(cell, source=source, seconds=seconds, machine=seen.machine, **kept, **verdict)
    return _bundled(cell, result, context) if result.failure else result


def _bundled(cell: Cell, result: CellResult, context: Context) -> CellResult:
    try:
        return with_bundle(cell, result, context.folder, context.name, context.resolver)
    except (WinlabError, OSError) as error:  # the verdict stands without it
        context.progress.note(Mask(revealed()).text(f"{cell.id} has no bundle: {error}"))
        return result


def _verdict_on(error: Exception, folder: Path) -> dict[str, Any]:
    mask = Mask(revealed())
    if isinstance(error, OSError) and (fix := fix_for(error)):
        error = LabError(str(error), fix)
    if isinstance(error, WinlabError | OSError):
        status = "unavailable" if isinstance(error, UnavailableError) else "error"
        return {"status": status, "reason": mask.text(str(error))}
    (folder / "winlab-bug.txt").write_text(mask.text("".join(traceback.format_exception(error))), "utf-8")
    reason = f"winlab failed with {type(error).__name__}; see winlab-bug.txt in the cell's folder"
    return {"status": "error", "reason": reason}


def _legs_due(cell: Cell, journal: Journal) -> list[list[Step]]:
    """The legs that have not run, and that a failure has not called off."""
    last = journal.steps[-1].name if journal.steps else None
    legs = legs_of(cell)
    done = next((n for n, leg in enumerate(legs, 1) if any(step.name == last for step in leg)), 0)
    return [leg for leg in legs[done:] if any(is_due(step, cell, journal.steps) for step in leg)]


def _confirm_runners(cell: Cell, later: Sequence[Step], context: Context) -> None:
    """A build of hours must not end in the news that no machine can run its tests."""
    if isinstance(context.lab, Surveying):
        for runner in dict.fromkeys(step.runs_on for step in later):
            context.progress.doing(cell.id, "waiting for a machine")
            context.lab.confirm(replace(cell.needs, runner=runner))


def _run_leg_somewhere(
    cell: Cell, journal: Journal, steps: Sequence[Step], later: Sequence[Step], context: Context
) -> Journal:
    lost: list[MachineLostError] = []
    while True:
        try:
            return _run_leg(cell, journal, steps, later, context)
        except MachineLostError as error:
            lost.append(error)
        except LabError as error:
            if not lost:
                raise
            raise LabError(f"{lost[-1].message}; then {error.message}", error.fix) from None
        # Later legs must keep the path under which the first one built.
        workspace = journal.workspace if journal.legs else new_workspace_id()
        journal = journal.model_copy(update={"holder": None, "workspace": workspace})
        journal.save(context.folder.of_cell(cell.id))
        if len(lost) == MACHINES_TRIED:
            raise lost[-1]
        context.progress.note(f"{cell.id}: {lost[-1].message}. Trying another machine.")


def _run_leg(
    cell: Cell, journal: Journal, steps: Sequence[Step], later: Sequence[Step], context: Context
) -> Journal:
    folder, needs = context.folder.of_cell(cell.id), replace(cell.needs, runner=steps[0].runs_on)
    context.progress.doing(cell.id, "waiting for a machine")
    with context.lend(needs, journal.holder) as machine:
        journal.model_copy(update={"holder": machine.name}).save(folder)
        workspace = Workspace(machine, journal.workspace)
        try:
            journal = Leg(cell, needs, workspace, context).run(journal, steps, later)
        except MachineLostError:
            raise
        except Exception:
            with suppress(LabError):
                workspace.close()
            raise
        journal.save(folder)
        with suppress(LabError):  # the results are safe here, and an idle supervisor cleans up by itself
            workspace.close()
    return journal
