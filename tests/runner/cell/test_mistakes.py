"""What a run says of a matrix that is valid, but not what its writer meant."""

import pytest

from tests.running import run_matrix, winlab

MATRIX = """
matrix:
  include:
    - {case: nothing, line: ver}
    - {case: junit, line: copy failing.xml results.xml}
    - {case: compiler, line: type build.log}
    - {case: crash, line: python ignores.py, python: 3.11}
    - {case: python, line: python -V}
    - {case: tool, line: cmake --version}
    - {case: other, line: ls}
    - {case: python3, line: python3 -V, python: 3.11}
    - {case: module, line: python -m pytest, python: 3.11}
steps:
  - {name: test, run: "${{ matrix.line }}", junit: results.xml}
  - {name: lost, run: exit 1, when: {case: tool, python: 3.11}}
artifacts: [dist/*.whl]
"""
FILES = {
    "failing.xml": '<testsuite><testcase name="b"><error message="boom"/></testcase></testsuite>',
    "build.log": "a.c(1): warning C4244: conversion\nfast.c(1,10): fatal error: 'unistd.h' file not found\n",
    "ignores.py": "import subprocess, sys\n"
    "subprocess.call([sys.executable, '-c', 'import faulthandler; faulthandler._read_null()'])",
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    return run_matrix(tmp_path_factory.mktemp("mistakes"), MATRIX, files=FILES)


def test_a_missing_program_gets_the_key_that_brings_it(ran):
    fixes = {cell["axes"]["case"]: cell["failure"]["fix"] for cell in ran.cells.values() if cell["failure"]}
    assert "a `python` axis" in fixes["python"]
    assert fixes["tool"] == "Add cmake to the matrix's `tools`."
    assert fixes["other"].startswith("This cell has no ls.")
    assert fixes["python3"].startswith("Write `python`")
    assert fixes["module"] == "This cell's Python has no pytest. Add its package to the matrix's `pip`."


def test_files_that_a_passing_cell_did_not_write_are_named(ran):
    assert ran.cells["nothing_ver"]["warnings"] == [
        "the step lost never runs: its `when` matches no cell",
        "test: it passed, but wrote no results.xml in the source folder",
        "no file matches `artifacts`: dist/*.whl",
    ]


def test_a_folded_line_is_refused_if_the_machine_knows_its_first_word_as_a_program(tmp_path):
    matrix = """
    matrix: {case: [known, built, prose]}
    steps:
      - when: {case: known}
        run: >
          echo checking
          hostname
      - when: {case: built}
        run: >
          copy C:\\windows\\system32\\hostname.exe selftest.exe && echo built
          selftest --all
      - when: {case: prose}
        run: >
          echo one long
          sentence
    """
    known, built, prose = run_matrix(tmp_path, matrix).cells.values()
    assert [cell["status"] for cell in (known, built, prose)] == ["error", "error", "passed"]
    assert "hostname is a program. Start the script with `run: |`" in known["reason"]
    assert "selftest is a program" in built["reason"]


def case(ran, name):
    return next(cell for cell in ran.cells.values() if cell["axes"]["case"] == name)


def test_a_failure_in_the_junit_file_fails_a_step_that_exits_with_0(ran):
    cell = case(ran, "junit")
    assert (cell["status"], cell["reason"]) == (
        "failed",
        "test exited with 0, but its JUnit file has 1 failed test",
    )
    assert "FAILED b - boom" in [evidence["text"] for evidence in cell["failure"]["evidence"]]


@pytest.mark.parametrize(
    ("name", "words"),
    [("compiler", "'unistd.h' file not found"), ("crash", "python.exe crashed with STATUS_ACC")],
)
def test_a_compiler_error_or_a_crash_behind_a_pass_is_a_warning(ran, name, words):
    assert case(ran, name)["status"] == "passed"
    assert any(words in warning for warning in case(ran, name)["warnings"])


def test_the_run_of_another_matrix_is_not_resumed(ran):
    project = ran.folder.parent
    refused = winlab("run", "other/matrix.yml", "--resume", "out", cwd=project)
    assert refused.returncode == 2
    assert f"is of {project / 'matrix.yml'}, not of other" in refused.stderr
    assert winlab("run", "matrix.yml", "--resume", "out", cwd=project).returncode == 1
    assert winlab("run", "--resume", ran.folder, cwd=project.parent).returncode == 1
