"""A cell: one combination of the axes, with every `${{ }}` filled in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from winlab.catalog.names import Python, Toolset

Runner = Literal["cpu", "gpu"]
Shell = Literal["cmd", "powershell", "pwsh", "bash", "python"]

# Wine's PowerShell runs nothing and reports success. PowerShell 7 prints nothing there, and bash hangs.
NOT_ON_WINE: dict[Shell, str] = {"powershell": "PowerShell", "pwsh": "PowerShell 7", "bash": "bash"}


@dataclass(frozen=True)
class Needs:
    """All that chooses and equips a machine. Cells with equal needs can share an image."""

    toolset: Toolset | None = None
    python: Python | None = None
    cuda: str | None = None  # 12.4, 12.4.1 or latest
    sdk: str | None = None  # 10.0.22621
    arch: str = "x64"  # a key of ARCHES
    os: str | None = None  # 2019, 2022 or 2025
    runner: Runner = "cpu"
    pip: tuple[str, ...] = ()  # requirements-file lines; paths in them are relative to `base`
    base: Path = Path()  # the matrix file's folder
    conda: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    vc_runtime: str | None = None  # 14.29, 14.29.30139 or latest
    cuda_libraries: tuple[str, ...] = ()  # cublas, cudnn-8.9
    nvcc: bool = False  # a step compiles with it
    shells: frozenset[Shell] = frozenset()
    cores: int | None = None
    memory: int | None = None  # bytes
    disk: int | None = None  # bytes
    gpu: str | None = None  # the least architecture that will do, such as sm_86
    long_paths: bool = False

    @property
    def family(self) -> str | None:
        return self.toolset.family if self.toolset else None


@dataclass(frozen=True)
class Folder:
    """Source that lies on the controller."""

    path: Path
    ignored: bool = False  # also send what git ignores
    dot_git: bool = False  # also send .git


@dataclass(frozen=True)
class Repository:
    """Source that is cloned."""

    url: str
    ref: str = "HEAD"
    submodules: bool = False
    dot_git: bool = False


@dataclass(frozen=True)
class Step:
    name: str
    run: str
    shell: Shell = "cmd"
    timeout: float = 6 * 3600  # seconds
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str = "."
    always: bool = False
    continue_on_error: bool = False
    runs_on: Runner = "cpu"
    junit: str | None = None
    folded: tuple[str, ...] = field(default=(), compare=False, repr=False)  # words that must name no program


@dataclass(frozen=True)
class Cell:
    id: str
    axes: Mapping[str, str]
    needs: Needs
    source: Folder | Repository
    steps: tuple[Step, ...]  # only those whose `when` matches
    env: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    caches: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    expected: str | None = None  # the cause that `expect` names
    status: Literal["ready", "skipped", "unavailable"] = "ready"
    reason: str | None = None
    warnings: tuple[str, ...] = field(default=(), compare=False)  # about the matrix as a whole


def all_needs(cells: Iterable[Cell]) -> list[Needs]:
    """What the cells ask of a machine, once for each kind of runner that their steps use."""
    pairs = dict.fromkeys((cell.needs, step.runs_on) for cell in cells for step in cell.steps)
    return list(dict.fromkeys(replace(needs, runner=runner) for needs, runner in pairs))
