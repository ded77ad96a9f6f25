"""An inspection, for people."""

import textwrap
from pathlib import PurePath

from winlab.diagnose.binaries.findings import Inspection, Problem
from winlab.diagnose.summary import escaped


def summary(inspection: Inspection) -> str:
    verdict = f"would not load: {inspection.cause}" if inspection.cause else "would load"
    parts = [[f"{PurePath(inspection.binary).name} ({inspection.machine}) {verdict}"]]
    parts += map(_lines, inspection.problems)
    if inspection.redistributable:
        names = ", ".join(inspection.redistributable)
        parts.append([f"It needs the Visual C++ redistributable, which stock Windows lacks: {names}"])
    return "\n\n".join("\n".join(map(_wrapped, lines)) for lines in parts)


def _lines(problem: Problem) -> list[str]:
    label = (
        "" if problem.stops_loading else "Warning, at the first call: " if problem.delayed else "Warning: "
    )
    return [label + problem.text, f"  {' -> '.join((*problem.chain, problem.dll))}", f"  {problem.fix}"]


def _wrapped(line: str) -> str:
    return textwrap.fill(
        escaped(line), 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
