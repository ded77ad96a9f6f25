import json

import jsonschema
import pytest
from ruamel.yaml import YAML

from winlab.api.init.write import write_matrix
from winlab.catalog.load import load_catalog
from winlab.errors import InputError
from winlab.planning.cells import plan_cells
from winlab.planning.sh_lint import refuse_bad_scripts
from winlab.spec.matrix import read_matrix
from winlab.toolchains.packages.pip.requirements import read_requirements

SETUP = "from setuptools import *\nsetup(name='m', ext_modules=[Extension('m._c', ['c.c'])], %s)\n"


@pytest.fixture(scope="module")
def catalog():
    return load_catalog()


@pytest.fixture
def cells_for(tmp_path, catalog):
    """Writes a project, and plans the matrix that `init` writes for it. An editor must accept that too."""

    def cells_for(files):
        folder = tmp_path / "my prøject: #1"
        folder.mkdir()
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(text.encode())
        path, _ = write_matrix(folder)
        schema = path.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
        jsonschema.Draft7Validator(json.loads((folder / schema).read_text())).validate(YAML().load(path))
        matrix = read_matrix(path)
        cells = plan_cells(matrix, catalog, lacks=lambda needs: None, causes=())
        refuse_bad_scripts(matrix, cells)
        read_requirements(cells[0].needs.pip, folder)
        cells_for.comments = " ".join(path.read_text().partition("# Left out")[2].replace("#", "").split())
        return cells

    return cells_for


def scripts(cell):
    return {step.name: step.run for step in cell.steps}


def test_a_setuptools_project_is_built_imported_and_tested(cells_for):
    arguments = "python_requires='>=3.10,<3.13', extras_require={'test': ['numpy']}"
    cells = cells_for({"setup.py": SETUP % arguments, "tests/test_m.py": ""})
    assert [cell.id for cell in cells] == ["llvm-19_3.10", "llvm-19_3.12"]
    assert list(scripts(cells[0])) == ["build", "import", "test"]
    assert scripts(cells[0])["build"].endswith('".[test]"')
    assert scripts(cells[0])["test"].endswith(" tests")


def test_tests_inside_the_package_run_where_it_is_installed(cells_for):
    cell, _ = cells_for({"setup.py": SETUP % "", "m/__init__.py": "", "m/tests/test_m.py": ""})
    assert scripts(cell)["test"].endswith("--pyargs m.tests")


@pytest.mark.parametrize(
    ("backend", "build_file", "tools"),
    [
        ("mesonpy", "meson.build", ("ninja",)),
        ("scikit_build_core.build", "CMakeLists.txt", ("cmake", "ninja")),
    ],
)
def test_a_native_backend_gets_its_tools_and_test_group(cells_for, backend, build_file, tools):
    pyproject = f"""
        build-system = {{build-backend = "{backend}", requires = ["setuptools-scm"]}}
        project = {{requires-python = "==3.11.4"}}
        [dependency-groups]
        base = ["numpy>=1,<3; os_name == 'nt'", {{include-group = "test"}}]
        test = ["pytest>=8", {{include-group = "base"}}]
    """
    (cell,) = cells_for({"pyproject.toml": pyproject, build_file: "", "test/test_m.py": "", ".git/HEAD": ""})
    assert (cell.axes["python"], cell.needs.tools, cell.source.dot_git) == ("3.11.4", (*tools, "git"), True)
    assert cell.needs.pip == ("pytest>=8", "numpy>=1,<3; os_name == 'nt'")
    assert "import" in scripts(cell)


WHEEL_TESTS = "[project]\n[tool.cibuildwheel]\ntest-requires = 'pytest numpy'\ntest-command = %r\n"


@pytest.mark.parametrize(
    ("command", "package", "expected"),
    [
        ("python -m pytest {package}/tests/test_a.py -k 'not slow'", "m", '-k "not slow" tests/test_a.py'),
        ("pytest --pyargs m", "m", " --pyargs m"),
        ("python check.py", "src/m", "python check.py"),
        ("python check.py", "m", "append tests"),
        ("pytest {project}/m", "m", "--pyargs m"),
        ("cd {project} && pytest -x --cov m", "m", "append -x tests"),
        ("pytest {project}/absent", "src/m", "results.xml tests"),
        ("coverage run -m unittest -v m.tests", "m", "python -I -m unittest -v m.tests"),
        ("python -m unittest discover", "m", "append tests"),
        ("python -c 'import m; m.test()'", "src/m", 'python -c "import m; m.test()"'),
        ("python -m twine upload -r testpypi", "src/m", "results.xml tests"),
        ("python -c 'print(latest())'", "src/m", "results.xml tests"),
        ("make test; pytest $(nproc)", "src/m", "results.xml tests"),
    ],
)
def test_the_wheel_test_command_is_used_if_it_tests_the_installed_copy(cells_for, command, package, expected):
    files = {"pyproject.toml": WHEEL_TESTS % command, f"{package}/__init__.py": "", "tests/test_a.py": ""}
    files["check.py"] = ""
    cell = cells_for(files)[0]
    assert scripts(cell)["test"].endswith(expected)
    assert cell.needs.pip == ("pytest", "numpy")


CIBUILDWHEEL = """
[tool.cibuildwheel]
build = "cp3{10,11,12}-*"
skip = ["cp310-win*", "pp*"]
before-build = ["python gen.py --to 'a b'", "python absent.py", "bash tools/x.sh", "cd /x && python -V"]
environment = 'FAST=1 fast=2 NOTE="${{ x }} 100%" TEXT="a: b # c"'
config-settings = {setup-args = ["-Da=1", "-Db=['x']"]}
test-requires = ["pytest", "-r {project}/absent.txt", "m[more]"]
test-command = "pytest {project}/tests"
dependency-versions = "latest"
linux.test-command = "false"
windows.repair-wheel-command = "delvewheel repair -w {dest_dir} {wheel}"
[[tool.cibuildwheel.overrides]]
select = "*-win_amd64"
inherit.test-command = "append"
test-command = ["set SLOW=1", "pytest -n 2 {project}/tests"]
"""


def test_cibuildwheels_settings_for_windows_are_carried_over_or_commented(cells_for):
    files = {"setup.py": SETUP % "", "pyproject.toml": CIBUILDWHEEL, "gen.py": "", "tests/test_m.py": ""}
    cells = cells_for(files)
    steps = scripts(cells[0])
    assert [cell.axes["python"] for cell in cells] == ["3.11", "3.12"]
    assert list(steps) == ["prepare", "build", "repair", "install", "import", "test", "test-2"]
    assert steps["prepare"] == 'python gen.py --to "a b"'
    assert steps["build"].endswith("""=setup-args=-Da=1 "--config-settings=setup-args=-Db=['x']\"""")
    assert steps["install"].endswith('"%%w[more]"')
    assert dict(cells[0].env) == {"fast": "2", "TEXT": "a: b # c"}
    assert (dict(cells[0].steps[-2].env), dict(cells[0].steps[-1].env)) == ({}, {"SLOW": "1"})
    assert cells[0].needs.pip == ("pytest-xdist", "pytest", "delvewheel")
    for left_out in ("no absent.py", "no tools/x.sh", "NOTE of", "absent.txt", "dependency-versions"):
        assert left_out in cells_for.comments


TOX_INI = """
[tox]
envlist = py{27,310,311,329}-{a,b}, lint
[base]
deps = hypothesis
[testenv]
deps =
    {[base]deps}
    py310: tomli
    !py310: -r{toxinidir}/more.txt
extras = test, docs
setenv = MODE = quick
commands =
    flake8 src
    {envpython} -m pytest --basetemp={envtmpdir} {posargs:checks}
"""
TOX_TOML = """
env_list = ["3.10", "py3.11", "py3.29"]
[env_run_base]
deps = ["hypothesis", "numpy"]
extras = ["test"]
set_env.MODE = "quick"
commands = [["flake8", "src"], ["pytest", {replace = "posargs", default = ["checks"]}]]
"""


@pytest.mark.parametrize(("name", "text"), [("tox.ini", TOX_INI), ("tox.toml", TOX_TOML)])
@pytest.mark.parametrize("as_windows_saves", [False, True])
def test_tox_gives_the_pythons_the_requirements_and_the_command(cells_for, name, text, as_windows_saves):
    text = "\ufeff" + text.replace("\n", "\r\n") if as_windows_saves else text
    files = {"setup.py": SETUP % "", name: text, "checks/a.py": "", "more.txt": "-e .\nnumpy  # why"}
    first, last = cells_for(files)
    assert (first.axes["python"], last.axes["python"]) == ("3.10", "3.11")
    assert last.needs.pip == ("pytest", "hypothesis", "numpy")
    assert scripts(last)["build"].endswith('".[test]"')
    assert (scripts(last)["test"].split()[-1], dict(last.steps[-1].env)) == ("checks", {"MODE": "quick"})
    assert "flake8 src" in cells_for.comments
    assert "3.29: the cell would be unavailable" in cells_for.comments


WORKFLOW = """
jobs:
  linux: {runs-on: ubuntu-latest, strategy: {matrix: {python: [3.14]}}, steps: [{run: pytest linux}]}
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-latest, windows-2022]
        python-version: [3.9, 3.10, 3.11, pypy3.10]
        exclude: [{os: windows-2022, python-version: 3.9}]
        include: [{os: windows-2022, python-version: 3.12, arch: x86}, {os: macos-14, python-version: 3.13}]
    steps:
      - run: python -m pip install -U pip "numpy<3" -e .[test]
      - {if: runner.os == 'Linux', run: pytest linux}
      - run: cmake -B build -DWITH_TESTS=ON -DCMAKE_INSTALL_PREFIX=x
      - run: uv run pytest -m "not slow" checks
"""


def test_a_workflows_windows_job_gives_the_pythons_the_requirements_and_the_command(cells_for):
    files = {"setup.py": SETUP % "", "checks/a.py": "", "linux/a.py": "", ".github/workflows/b.yaml": "a: ["}
    first, last = cells_for(files | {".github/workflows/a.yml": WORKFLOW})
    assert (first.axes["python"], last.axes["python"]) == ("3.10", "3.12")
    assert (last.needs.pip, last.steps[-1].name) == (("pytest", "numpy<3"), "test")
    assert scripts(last)["test"].endswith('-m "not slow" checks')
    assert "32-bit" in cells_for.comments
    assert "b.yaml: it is not valid YAML" in cells_for.comments


def test_a_workflows_command_keeps_its_variables_its_folder_and_its_arguments_for_windows(cells_for):
    workflow = """
    jobs:
      t:
        strategy:
          matrix: {include: [{os: ubuntu-latest, args: -x}, {os: windows-latest, args: -m 'not linux'}]}
        defaults: {run: {working-directory: tests}}
        env: {MODE: fast}
        steps:
        - {if: "!startsWith(matrix.os, 'windows')", run: pip install pexpect}
        - run: python gen.py
        - run: |
            $env:LEVEL = "1"
            pytest ${{ matrix.args }}
    """
    cell = cells_for({"setup.py": SETUP % "", "tests/test_m.py": "", ".github/workflows/a.yml": workflow})[0]
    step = cell.steps[-1]
    assert (step.cwd, step.env, cell.needs.pip) == ("tests", {"MODE": "fast", "LEVEL": "1"}, ("pytest",))
    assert step.run.endswith('-m "not linux"')
    assert "`python gen.py`" in cells_for.comments


def test_toxs_defaults_and_a_list_of_requirements_that_names_another_are_read(cells_for):
    tox = "[testenv]\ndeps = -r tests/r.txt\nsetenv = MODE={env:MODE:fast}\n"
    tox += "commands_pre = gen\ncommands = pytest"
    files = {"tests/r.txt": "-e .\n-r ../base.txt\npytest \\\n  --hash=sha256:00", "base.txt": "six"}
    cell = cells_for({"setup.py": SETUP % "", "tox.ini": tox, "tests/test_m.py": "", **files})[0]
    assert (cell.needs.pip, cell.steps[-1].env) == (("-r base.txt", "pytest"), {"MODE": "fast"})
    assert "`gen`" in cells_for.comments


def test_pins_of_tools_that_no_test_needs_are_dropped_and_coverage_is_not_judged(cells_for):
    pyproject = """[tool.pytest.ini_options]\naddopts = "--cov"\n[tool.cibuildwheel]\ntest-command = "pytest"
    test-requires = ["--no-deps", "-r", "r.txt"]"""
    files = {"r.txt": "sphinx==9\ncoverage==7.6.1\nsix==1.16", "tests/test_types.py": "import mypy.api\n"}
    cell = cells_for({"setup.py": SETUP % "", "pyproject.toml": pyproject, **files})[0]
    assert cell.needs.pip == ("pytest", "pytest-cov", "coverage", "six==1.16")
    assert scripts(cell)["test"].endswith("--ignore=tests/test_types.py --no-cov tests")


def test_a_discovery_that_would_find_nothing_is_replaced(cells_for):
    files = {"tox.ini": "[testenv]\ncommands = python -m unittest", "tests/test_m.py": "import unittest"}
    assert scripts(cells_for({"setup.py": SETUP % "", **files})[0])["test"].endswith("-s tests -t tests")


def test_an_old_cmake_project_whose_tests_are_optional_gets_the_switches_for_both(cells_for):
    text = 'cmake_minimum_required(VERSION 2.8.12)\noption(X_FUZZ_TESTS "" OFF)\noption(X_BUILD_TESTS "" OFF)'
    configure = scripts(cells_for({"CMakeLists.txt": text})[0])["configure"]
    assert configure.endswith("=Release -DX_BUILD_TESTS=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5")


def test_a_workflow_gives_a_cmake_project_its_switches(cells_for):
    cell = cells_for({"CMakeLists.txt": "project(a)", ".github/workflows/a.yml": WORKFLOW})[0]
    assert scripts(cell)["configure"].endswith("=Release -DWITH_TESTS=ON")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (["m/__init__.py", "m/tests/test_m.py"], "python -I -m unittest m.tests.test_m"),
        (
            ["src/m/__init__.py", "tests/m_test.py"],
            "python -m unittest discover -s tests -t tests -p *test*.py",
        ),
        (["m/__init__.py", "tests/__init__.py", "tests/test_m.py"], "--import-mode=append tests"),
        (["m/__init__.py", "test/__init__.py", "test/test_m.py"], "--import-mode=importlib test"),
    ],
)
def test_a_unittest_suite_gets_unittest_unless_that_would_import_the_source(cells_for, files, command):
    cell = cells_for({"setup.py": SETUP % "", **dict.fromkeys(files, "import unittest")})[0]
    assert scripts(cell)["test"].endswith(command)


def test_a_package_that_runs_its_own_unittest_suite_is_asked_to(cells_for):
    files = {"m/__init__.py": "def test():\n\n    return run()\n", "m/test_m.py": "unittest.TextTestRunner"}
    cell = cells_for({"setup.py": SETUP % "", **files})[0]
    assert scripts(cell)["test"] == 'python -I -c "import sys, m; sys.exit(not m.test().wasSuccessful())"'


def test_tests_whose_helper_the_source_package_lacks_are_left_out(cells_for):
    tests = {
        "tests/test_a.py": "from helper import f",
        "tests/test_b.py": "import utils",
        "tests/utils.py": "",
    }
    cell = cells_for({"setup.py": SETUP % "", "PKG-INFO": "Name: m", **tests})[0]
    assert scripts(cell)["test"].endswith("results.xml --ignore=tests/test_a.py tests")
    assert "test_a.py: this folder has no helper.py" in cells_for.comments


def test_what_tests_need_without_saying_so_is_given_or_commented(cells_for):
    tests = {
        "tests/test_speed.py": "import pytest\ndef test_a(benchmark, mocker): pass\ndef mocker(): pass",
        "tests/test_stubs.py": "import subprocess\nsubprocess.run(\n  ['pyright', 'm'])",
        "tests/test_paths.py": "import sys\nsys.path.insert(0, '.')",
    }
    cell, _ = cells_for({"setup.py": SETUP % "", "m/__init__.py": "", **tests})
    assert cell.needs.pip == ("pytest", "pytest-benchmark")
    assert {"--benchmark-disable", "--ignore=tests/test_stubs.py"} < set(scripts(cell)["test"].split())
    assert "test_stubs.py: they run pyright" in cells_for.comments
    assert "(here / file).write_bytes" in scripts(cell)["import"]


@pytest.mark.parametrize(
    "settings",
    [
        "[tool.cibuildwheel]\ntest-command = 'pytest --pyargs m'",
        "[tool.pytest.ini_options]\naddopts = '--pyargs'\ntestpaths = ['m']",
        "",
    ],
)
def test_a_package_with_a_conftest_is_tested_from_an_empty_folder(cells_for, settings):
    package = dict.fromkeys(["m/__init__.py", "m/conftest.py", "m/test_m.py"], "")
    cell, _ = cells_for({"setup.py": SETUP % "", "pyproject.toml": settings, **package})
    *_, prepare, test = cell.steps
    assert (prepare.run, test.junit) == (f"mkdir {test.cwd}", f"{test.cwd}/results.xml")
    assert test.run.endswith(" m")


def test_of_a_list_for_developers_only_what_the_tests_use_is_taken(cells_for):
    pyproject = "[project]\n[dependency-groups]\ndev = ['ruff', 'pytest-mock', 'attrs>=20']"
    cell = cells_for({"pyproject.toml": pyproject, "tests/test_m.py": "import attrs, pytest"})[0]
    assert cell.needs.pip == ("pytest", "pytest-mock", "attrs>=20")


def test_maturin_gets_rust_a_toolset_and_the_import_check(cells_for):
    cell = cells_for({"pyproject.toml": "[build-system]\nbuild-backend = 'maturin'", "Cargo.toml": ""})[0]
    assert (cell.needs.toolset.family, cell.needs.tools) == ("llvm", ("rust",))
    assert list(scripts(cell)) == ["build", "import"]


@pytest.mark.parametrize("value", ["1", "[1, [2]]", "{a = {b = 1}}", "'\"'", "''", '"\\u0085 \\n: {"'])
def test_settings_of_the_wrong_kind_still_give_a_matrix_that_plans(cells_for, value):
    keys = (
        "build skip environment before-build config-settings test-command test-requires test-extras overrides"
    )
    pyproject = f"project.optional-dependencies = {value}\ndependency-groups.test = {value}\n"
    pyproject += f"tool.pytest.addopts = {value}\ntool.tox.env_run_base.commands = {value}\n"
    pyproject += "".join(f"tool.cibuildwheel.{key} = {value}\n" for key in keys.split())
    cell = cells_for({"pyproject.toml": pyproject, "tests/test_m.py": ""})[0]
    assert list(scripts(cell)) == ["build", "test"]


def test_bindings_beside_a_cmake_library_need_no_cmake(cells_for):
    cell = cells_for({"setup.py": SETUP % "", "CMakeLists.txt": "", "python/tests/test_m.py": ""})[0]
    assert (cell.needs.tools, scripts(cell)["test"].split()[-1]) == ((), "python/tests")


def test_a_meson_subproject_that_is_cloned_gets_git(cells_for):
    (cell,) = cells_for({"meson.build": "project('a')", "subprojects/z.wrap": "[wrap-git]\n"})
    assert cell.needs.tools == ("ninja", "git")


def test_a_pure_python_project_gets_no_compiler(cells_for):
    config = "[metadata]\nclassifiers =\n  Programming Language :: Python :: 3.11\n"
    files = {"setup.py": "print 'old'", "setup.cfg": config, "test_m.py": "", "requirements-test.txt": ""}
    (cell,) = cells_for(files)
    assert (cell.axes, list(scripts(cell))) == ({"python": "3.11"}, ["build", "test"])
    assert cell.needs.pip == ("pytest", "-r requirements-test.txt")


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        ({"CMakeLists.txt": "project(a)\nenable_testing()"}, ["configure", "build", "test"]),
        ({"CMakeLists.txt": "project(a)\n# enable_testing()"}, ["configure", "build"]),
        ({"meson.build": "project('a')\ntest('t', a)"}, ["configure", "build", "test"]),
        ({}, ["write", "build", "test"]),
    ],
)
def test_other_folders_get_a_compiler_and_the_steps_that_fit(cells_for, files, steps):
    cell = cells_for(files)[0]
    assert (cell.needs.toolset.family, list(scripts(cell))) == ("llvm", steps)


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "matrix.schema.json").write_text("mine")
    path, _ = write_matrix(tmp_path)
    path.write_text("edited")
    with pytest.raises(InputError, match="exists already"):
        write_matrix(tmp_path)
    assert (path.read_text(), (tmp_path / "matrix.schema.json").read_text()) == ("edited", "mine")


@pytest.mark.parametrize(
    ("pyproject", "expected"),
    [
        ("[project]\nname = = 1\n", "pyproject.toml:2: "),
        ("project.requires-python = '<3'", "requires Python <3"),
    ],
)
def test_a_project_that_cannot_be_read_gets_no_matrix(tmp_path, pyproject, expected):
    (tmp_path / "pyproject.toml").write_text(pyproject)
    with pytest.raises(InputError, match=expected):
        write_matrix(tmp_path)
    assert not (tmp_path / "matrix.yml").exists()
