"""From a matrix to its cells, each judged ready, skipped or unavailable."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Literal, TypeVar

from winlab.catalog import rules
from winlab.catalog.catalog import Catalog
from winlab.errors import InputError, did_you_mean
from winlab.planning.cell import Cell, Folder, Needs, Repository, Runner, Shell, Step
from winlab.planning.combinations import Conditions, Includes, combinations, in_order, select, value_of
from winlab.planning.folding import doubtful_words
from winlab.planning.ids import cell_ids
from winlab.planning.needs import check_values, fill_lines, needs_of, toolchain_of
from winlab.planning.steps import fill_steps, unmatched_steps
from winlab.spec.axes import MACHINE_AXES
from winlab.spec.matrix import Matrix, unknown_axis
from winlab.spec.template import Template, fill_or, templates_in

T = TypeVar("T")
Axes = Mapping[str, str]
Lacks = Callable[[Needs], str | None]
Readiness = tuple[Literal["ready", "skipped", "unavailable"], str | None]

_REMOTE = re.compile(r"[^/\\]{2,}:")  # https://host/... or git@host:..., but not C:\...
_COMPILES_CUDA = re.compile(r"^ *nvcc(\.exe)? .*\.cu\b", re.IGNORECASE | re.MULTILINE)
_USES_MSBUILD = re.compile(
    r'^ *(msbuild|devenv)(\.exe)? +[^= ]|^ *cmake .*-G *"Visual Studio', re.IGNORECASE | re.MULTILINE
)


def plan_cells(
    matrix: Matrix, catalog: Catalog, *, lacks: Lacks, causes: Collection[str], only: Iterable[str] = ()
) -> list[Cell]:
    """`lacks` is the lab's; `causes` are the ids that `expect` may name; `only` is as `--only` gives it."""
    check_values(matrix, catalog)
    every = combinations(matrix)
    _check_causes(matrix, every, causes)
    factory = _CellFactory(matrix, catalog, lacks, tuple(unmatched_steps(matrix, every)))
    chosen = select(matrix, dict(zip(cell_ids(every), every, strict=True)), only)
    return [factory.cell(name, axes) for name, axes in chosen.items()]


def cell_for(matrix: Matrix, catalog: Catalog, axes: Axes, *, lacks: Lacks) -> Cell:
    """The cell with these values, whether or not the matrix lists or excludes them.

    `include` entries that fit supply the axes that are not given. Any machine axis may be added.
    """
    for axis in axes:
        if axis not in matrix.values and axis not in MACHINE_AXES:
            raise unknown_axis(axis, [*matrix.values, *MACHINE_AXES], None)
    every = combinations(matrix)
    if axes not in every and matrix.keys.matrix.declared:
        includes = Includes(matrix)
        added = {
            axis: value for each in includes.fitting(axes) for axis, value in includes.entries[each].items()
        }
        axes = added | dict(axes)
    axes = in_order(matrix, axes)
    if axes not in every:
        every.append(axes)
    return _CellFactory(matrix, catalog, lacks).cell(cell_ids(every)[every.index(axes)], axes)


def conflict_of(catalog: Catalog, needs: Needs) -> rules.Conflict | None:
    return rules.conflict(
        catalog, toolset=needs.toolset, python=needs.python, cuda=needs.cuda, arch=needs.arch, gpu=needs.gpu
    )


class _CellFactory:
    """Works out each part of a cell once for each set of the values that it depends on."""

    def __init__(
        self, matrix: Matrix, catalog: Catalog, lacks: Lacks, warnings: tuple[str, ...] = ()
    ) -> None:
        self.keys = keys = matrix.keys
        self.catalog, self.warnings = catalog, warnings
        self.written = [(step, doubtful_words(matrix, index)) for index, step in enumerate(keys.steps)]
        self.lacks = cache(lacks)
        self.conflict = cache(partial(conflict_of, catalog))
        self.with_steps = cache(_with_steps)
        self.whens = Conditions([step.when for step in keys.steps])
        self.expects = Conditions([entry.when for entry in keys.expect])
        self.includes = Conditions([{axis: [entry[axis]] for axis in entry} for entry in keys.matrix.include])

        packages = (keys.pip, keys.conda, keys.tools, keys.cuda_libraries, keys.machine)
        self.needs = _shared(partial(needs_of, matrix, catalog), packages, MACHINE_AXES)
        self.source = _shared(partial(source_of, matrix), keys.source)
        self.steps = _shared(self._steps, keys.steps, ["runner", *(a for s in keys.steps for a in s.when)])
        self.artifacts = _shared(partial(fill_lines, keys.artifacts), keys.artifacts)
        self.secrets = _shared(partial(_names, keys.secrets), keys.secrets)
        self.caches = _shared(partial(_names, keys.caches), keys.caches)

    def cell(self, name: str, axes: Axes) -> Cell:
        steps = self.steps(axes)
        needs = self.needs(axes)
        nvcc = bool(needs.cuda) and any(
            _COMPILES_CUDA.search(step.run) for step in steps if not step.continue_on_error
        )
        if needs.family == "msvc" and any(_USES_MSBUILD.search(step.run) for step in steps):
            needs = replace(needs, tools=tuple(dict.fromkeys([*needs.tools, "msbuild"])))
        needs = self.with_steps(needs, frozenset(step.shell for step in steps), nvcc)
        entry = self.expects.first(axes)
        expected = None if entry is None else fill_or(self.keys.expect[entry].cause, axes, None)
        status, reason = self._judge(axes, needs, steps, expected)
        return Cell(
            id=name,
            axes=axes,
            needs=needs,
            source=self.source(axes),
            steps=steps,
            env={variable: value.fill(axes) for variable, value in self.keys.env.items()},
            secrets=self.secrets(axes),
            caches=self.caches(axes),
            artifacts=self.artifacts(axes),
            expected=expected,
            status=status,
            reason=reason,
            warnings=self.warnings,
        )

    def _steps(self, axes: Axes) -> tuple[Step, ...]:
        runner: Runner = "gpu" if value_of(axes, "runner") == "gpu" else "cpu"
        return fill_steps([self.written[index] for index in self.whens.holding(axes)], axes, runner)

    def _judge(self, axes: Axes, needs: Needs, steps: tuple[Step, ...], expected: str | None) -> Readiness:
        conflict = self.conflict(needs)
        if conflict and conflict.cause != expected and not self._is_included(axes, needs):
            return "skipped", conflict.reason
        if not steps:
            return "skipped", "No step's `when` holds for this cell."
        others = [replace(needs, runner=step.runs_on) for step in steps if step.runs_on != needs.runner]
        for each in (needs, *others):
            if reason := self.lacks(each):
                return "unavailable", reason
        return "ready", None

    def _is_included(self, axes: Axes, needs: Needs) -> bool:
        """Whether one entry names the values that conflict. Adding a flag to many cells does not."""
        entries = (self.keys.matrix.include[index] for index in self.includes.holding(axes))
        return any(self.conflict(replace(toolchain_of(self.catalog, e), gpu=needs.gpu)) for e in entries)


def _shared(make: Callable[[Axes], T], written: object, also: Iterable[str] = ()) -> Callable[[Axes], T]:
    names = tuple({use.axis for template in templates_in(written) for use in template.references} | set(also))
    made: dict[tuple[str | None, ...], T] = {}

    def get(axes: Axes) -> T:
        key = tuple(map(axes.get, names))
        if key not in made:
            made[key] = make(axes)
        return made[key]

    return get


def source_of(matrix: Matrix, axes: Axes) -> Folder | Repository:
    keys = matrix.keys.source
    dot_git = fill_or(keys.dot_git, axes, False)
    if not keys.git:
        folder = matrix.locate(keys.path.fill(axes)) if keys.path else matrix.folder
        return Folder(folder, fill_or(keys.ignored, axes, False), dot_git)
    url = keys.git.fill(axes)
    return Repository(
        url if _REMOTE.match(url) else str(matrix.locate(url)),
        fill_or(keys.ref, axes, Repository.ref),
        fill_or(keys.submodules, axes, False),
        dot_git,
    )


def _with_steps(needs: Needs, shells: frozenset[Shell], nvcc: bool) -> Needs:
    return replace(needs, shells=shells, nvcc=nvcc)


def _names(templates: Iterable[Template[str]], axes: Axes) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in templates if (name := fill_or(each, axes, None))))


def _check_causes(matrix: Matrix, every: list[dict[str, str]], causes: Collection[str]) -> None:
    for entry in matrix.keys.expect:
        when = Conditions([entry.when])
        cells = (axes for axes in every if when.first(axes) == 0) if entry.cause.references else [{}]
        for axes in cells:
            if (cause := fill_or(entry.cause, axes, None)) and cause not in causes:
                fix = did_you_mean(cause, sorted(causes), limit=len(causes))
                raise InputError(f'unknown cause "{cause}"', fix, entry.cause.place)
