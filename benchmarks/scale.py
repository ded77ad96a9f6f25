"""Time and the controller's memory for runs and their history, at a usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.figures import Figure
from benchmarks.sweeping import fill

WINLAB = "import winlab.__main__"
RECORD = "import sys; from benchmarks.sweeping import *; keep_books(night(int(sys.argv[1])))"
ALL = ("--last", 400)  # all that history keeps
PRINT = """
matrix: {python: [3.11]}
steps:
  - shell: python
    run: |
      import os
      for _ in range(SIZE):
          os.write(1, (b"compiling one more file of the project".ljust(98) + b"\\r\\n") * 10_000)
"""
ARTIFACTS = """
matrix: {python: [3.11]}
steps:
  - shell: python
    run: |
      import os
      for number in range(SIZE):
          os.makedirs(f"made/{number // 100}", exist_ok=True)
          open(f"made/{number // 100}/{number}.obj", "wb").write(os.urandom(50_000))
artifacts: [made]
"""


def measured(code, *arguments, cwd=None):
    """Seconds, and the peak resident megabytes, of a new Python process."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    command = [sys.executable, "-c", f"{report}; {code}", *map(str, arguments)]
    started = time.perf_counter()
    status = subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, int(status.rpartition("VmHWM:")[2].split()[0]) / 1024


def run(matrix, source_files=0):
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        for number in range(source_files):
            (project / str(number // 100)).mkdir(parents=True, exist_ok=True)
            (project / f"{number // 100}/{number}.c").write_bytes(os.urandom(2_000))
        project.mkdir(exist_ok=True)
        (project / "matrix.yml").write_text(matrix)
        return measured(WINLAB, "run", "--out", f"{scratch}/out", cwd=project)


def after(nights, code, *arguments):
    """With that many nights of 1,000 cells in the history."""
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, WINLAB_HOME=home):
        fill(nights)
        return measured(code, *arguments)


def measure():
    cases = [
        ("log megabytes", 100, lambda size: run(PRINT.replace("SIZE", str(size))), 1.1),
        ("cells", 10, lambda size: run(f"matrix: {{n: {list(range(size))}}}\nsteps: [{{run: echo}}]"), 2),
        ("source files", 2_000, lambda size: run("steps: [{run: echo}]", size), 2),
        ("artifacts", 500, lambda size: run(ARTIFACTS.replace("SIZE", str(size))), 2),
        ("nights, recording one more", 40, lambda size: after(size, RECORD, size), 1.1),
        (
            "nights, the history of one cell",
            40,
            lambda size: after(size, WINLAB, "history", "cell-7", *ALL),
            1.1,
        ),
        ("nights, the history of all", 40, lambda size: after(size, WINLAB, "history", *ALL), 3),
        ("nights, that as JSON", 40, lambda size: after(size, WINLAB, "history", "--json", *ALL), 3),
    ]
    run(PRINT.replace("SIZE", "1"))  # so that nothing is installed while the clock runs
    for name, size, case, flat in cases:
        (short, small), (long, large) = case(size), case(10 * size)
        label = f"{10 * size:,} / {size:,} {name}"
        yield Figure(f"{label}, time", long / short, at_most=12, detail=f"{long:.1f} s against {short:.1f} s")
        yield Figure(
            f"{label}, memory", large / small, at_most=flat, detail=f"{large:.0f} MB against {small:.0f} MB"
        )
