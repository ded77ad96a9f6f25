"""`--incremental` and `--watch`, through one watching winlab. `./dev bench incremental` builds with CMake."""

import json
import os
import re
import signal
import subprocess

import pytest

from tests.running import WINLAB, run_matrix, winlab, write_project
from tests.standins.winrm_host import write_lab

pytest_plugins = ["tests.standins.hosts"]

MATRIX = """
matrix: {python: [3.11]}
steps:
  - name: build
    run: mkdir build && python make.py
    junit: results.xml
"""
# Like make, it goes by times.
MAKE = """
import glob, os, shutil
for source in sorted(glob.glob("**/*.in", recursive=True)):
    target = os.path.join("build", os.path.basename(source))
    if not source.startswith("build"):
        if not os.path.exists(target) or os.path.getmtime(source) > os.path.getmtime(target):
            print("built", source, open(shutil.copy(source, target)).read())
print("has", *sorted(os.listdir("build")), open("patched").read(), os.path.exists("old"))
open("patched", "a").write("!")
if open("a.in").read() == "wrong":
    open("results.xml", "w").write("<testsuite><testcase name='a'><failure/></testcase></testsuite>")
"""
FILES = {"make.py": MAKE, "a.in": "one", "b.in": "two", "old/c.in": "three", "patched": "clean"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each run's document and log, by what was done before it."""
    project, runs = tmp_path_factory.mktemp("watched"), {}
    write_project(project, MATRIX, FILES)
    command = [*WINLAB, "run", "--watch", "--json", "--out", "out"]
    with (
        (project / "stderr.txt").open("w") as stderr,
        subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=stderr, text=True) as watch,
    ):

        def result(name):
            document = json.loads("".join(iter(watch.stdout.readline, "}\n")) + "}")
            runs[name] = document, (project / "out/cells/3.11/build.log").read_text().splitlines()

        try:
            result("first")
            (project / "a.in").write_text("wrong")
            os.utime(project / "a.in", (1e9, 1e9))  # as after unpacking an older version
            result("edit")
            (project / "old/c.in").unlink()
            (project / "a.in").write_text("right")
            result("delete")
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 130
    return runs


def test_only_what_changed_is_built_again_whatever_its_time(runs):
    assert len(runs["first"][1]) == 4
    assert runs["edit"][1][:2] == ["built a.in wrong", "has a.in b.in c.in clean True"]


def test_a_deleted_file_goes_with_its_copies_and_so_does_the_last_junit_file(runs):
    document, log = runs["delete"]
    assert log == ["built a.in right", "has a.in b.in clean False"]
    assert document["cells"][0]["status"] == "passed"


def test_the_result_is_marked_and_a_failure_gets_no_bundle(runs):
    document, _ = runs["edit"]
    (cell,) = document["cells"]
    assert (document["incremental"], cell["incremental"]) == (True, True)
    assert (cell["status"], cell["bundle"]) == ("failed", None)


def test_a_remote_machine_keeps_the_folder_too(tmp_path, endpoint):
    flags = ["--incremental", "--lab", write_lab(tmp_path / "lab", endpoint.entry())]
    assert run_matrix(tmp_path / "p", MATRIX, *flags, files=FILES).status == 0
    (tmp_path / "p/old/c.in").unlink()
    ran = run_matrix(tmp_path / "p", MATRIX, *flags, files={"a.in": "wrong"})
    assert ran.log("build").splitlines()[:2] == ["built a.in wrong", "has a.in b.in clean False"]
    assert ran.cell["status"] == "failed"


@pytest.mark.slow
def test_setuptools_rebuilds_only_the_extension_that_changed(tmp_path):
    matrix = "matrix: {toolset: [llvm-19], python: [3.11]}\npip: [setuptools]\n"
    matrix += "steps: [{name: build, run: python setup.py build_ext --inplace}]"
    files = {f"{name}.c": f"void PyInit_{name}(void) {{}}" for name in "ab"}
    files["setup.py"] = (
        "from setuptools import *\nsetup(ext_modules=[Extension(n, [n + '.c']) for n in 'ab'])"
    )

    def built(files):
        log = run_matrix(tmp_path, matrix, "--incremental", files=files).log("build")
        return re.findall(r"building '(\w)' extension", log)

    assert [built(files), built({}), built({"b.c": files["b.c"] + "\n"})] == [["a", "b"], [], ["b"]]


@pytest.mark.parametrize("flags", [["--resume", "last"], ["--executor=dask", "--scheduler=127.0.0.1:1"]])
def test_what_cannot_be_incremental_is_refused(tmp_path, flags):
    write_project(tmp_path, MATRIX)
    done = winlab("run", "--incremental", *flags, cwd=tmp_path)
    assert (done.returncode, "incremental" in done.stderr) == (2, True)
