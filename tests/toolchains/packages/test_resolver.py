"""The resolver against an index and a channel whose packages the tests choose."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.standins.registries import sha256, tarball, wheel
from winlab.catalog.names import Python
from winlab.errors import InputError, LabError, UnavailableError
from winlab.planning.cell import Needs
from winlab.toolchains.packages.pins import pinned
from winlab.toolchains.packages.pip.requirements import read_requirements
from winlab.toolchains.packages.releases import releases
from winlab.toolchains.provider import Installed
from winlab.toolchains.providers import lacks
from winlab.toolchains.resolver import Resolver
from winlab.waits import notes_to

PYTHON = Python("3.11", "conda-forge", "3.11")


def layer(*pip, resolver=None, python=PYTHON, **needs):
    (only,) = (resolver or Resolver()).layers(Needs(python=python, pip=pip, **needs))
    return only


def installed(layer):
    return {name[4:]: version for name, version in layer.packages.items() if name.startswith("pip:")}


@pytest.mark.parametrize("written", ["cmake", "cmake-3.29", "cmake=3.29", "cmake>=3.20", "cmake == 3.29.*"])
def test_a_replay_holds_a_tool_at_its_recorded_version_however_it_was_written(written):
    assert pinned(Needs(tools=(written,)), {"tool:cmake": "3.29.6"}).tools == ("cmake==3.29.6",)


def test_wheels_and_markers_are_chosen_for_windows_and_the_cells_python(registry):
    requires = [
        "win; sys_platform == 'win32'",
        "nix; os_name == 'posix'",
        "old; python_full_version < '3.11.2'",
    ]
    for tag in ("py3-none-any", "cp311-cp311-win_amd64", "cp312-cp312-win_amd64", "cp311-cp311-linux_x86_64"):
        registry.publish(*wheel("a", "1", {"a.txt": tag}, requires, tag))
    registry.publish(*wheel("win", "1"))
    registry.publish(*wheel("old", "1"))
    built = layer("a")
    assert installed(built) == {"a": "1", "win": "1", "old": "1"}
    assert built.packages["conda:python"] == "3.11.1"
    assert (built.tree.files / "Lib/site-packages/a.txt").read_text() == "cp311-cp311-win_amd64"


def test_a_wheels_parts_go_where_windows_has_them_whatever_their_case(registry):
    parts = ["data/Library/bin/a.dll", "data/lib/a.txt", "headers/a.h", "scripts/tool.exe"]
    registry.publish(*wheel("a", "1", {f"a-1.data/{part}": "" for part in parts}, scripts="go = a:main"))
    tree = layer("a").tree
    expected = {"Library/bin/a.dll", "Lib/a.txt", "include/a/a.h", "Scripts/tool.exe", "Scripts/go.exe"}
    assert expected <= set(tree.manifest())
    record = (tree.files / "Lib/site-packages/a-1.dist-info/RECORD").read_text()
    assert "../../Library/bin/a.dll," in record
    assert "../../Scripts/go.exe," in record


def test_what_floats_is_resolved_once_for_a_run_and_anew_for_the_next(registry):
    registry.publish(*wheel("a", "1"))
    run = Resolver()
    assert installed(layer("a", resolver=run)) == {"a": "1"}
    registry.publish(*wheel("a", "2"))
    assert installed(layer("a", resolver=run)) == {"a": "1"}
    assert installed(layer("a", resolver=Resolver(keep=True))) == {"a": "1"}
    assert installed(layer("a")) == {"a": "2"}


def test_a_pin_and_a_python_series_stay_until_a_refresh(registry):
    registry.publish(*wheel("a", "1", requires=["b"]))
    registry.publish(*wheel("b", "1"))
    first = layer("a==1")
    registry.publish(*wheel("b", "2"))
    registry.publish_conda("python", "3.11.2", {"python.exe": ""})
    registry.requests.clear()
    assert layer("a==1") == first
    assert registry.requests == []
    refreshed = layer("a==1", resolver=Resolver(refresh=True)).packages
    assert (refreshed["pip:b"], refreshed["conda:python"]) == ("2", "3.11.2")


def test_a_replay_gets_the_interpreters_old_packages_and_their_hashes(registry):
    registry.publish_conda("pip", "25.0", {}, noarch="python")
    replay = Resolver(interpreter={"python": "3.11.1", "pip": "24.0"})
    built = layer(resolver=replay, python=Python("3.11.1", "conda-forge", "3.11.1"))
    assert built.packages["conda:pip"] == "24.0"
    assert built.hashes["conda:pip"] == sha256(registry.pages["/conda-forge/noarch/pip-24.0-0.tar.bz2"])


def test_with_the_network_down_what_floats_falls_back_and_says_so(registry):
    registry.publish(*wheel("a", "1"))
    latest = Python("latest", "conda-forge", "latest")
    first = layer("a", python=latest)
    registry.stop()
    said = []
    with notes_to(said.append):
        assert layer("a", python=latest, resolver=Resolver()) == first
    assert [line.partition(":")[0] for line in said] == [
        "The conda channel cannot be reached",
        "The package index cannot be reached",
    ]
    with pytest.raises(LabError, match="did not answer for b"):
        layer("b", python=latest, resolver=Resolver(keep=True))


COLD_OR_WARM = """
import sys
from winlab.catalog.names import Python
from winlab.toolchains.resolver import Resolver
from winlab.planning.cell import Needs

sys.addaudithook(lambda event, _: event in {"subprocess.Popen", "socket.connect"} and print(event))
(layer,) = Resolver().layers(Needs(python=Python("3.11", "conda-forge", "3.11"), pip=("a==1",)))
print(*{"rattler", "requests", "uv", "installer"} & set(sys.modules), layer.tree.key)
"""


def test_two_runs_share_one_cache_and_a_warm_one_starts_and_loads_nothing(registry):
    registry.publish(*wheel("a", "1"))

    def run(_=None):
        return subprocess.check_output([sys.executable, "-c", COLD_OR_WARM], text=True).split()

    with ThreadPoolExecutor() as pool:
        one, other = pool.map(run, range(2))
    assert run() == [one[-1]] == [other[-1]]
    assert registry.requests.count("/conda-forge/win-64/python-3.11.1-0.tar.bz2") == 1


def test_a_cut_or_corrupt_download_is_fetched_again(registry):
    faults = [lambda content: content[:20], lambda content: content[::-1]]
    registry.spoil["/conda-forge/win-64/python-3.11.1-0.tar.bz2"] = faults
    assert "python.exe" in layer().tree.manifest()
    assert faults == []


def test_an_index_password_is_used_and_never_stored(registry, empty_home, monkeypatch):
    layer()
    registry.publish(*wheel("a", "2rc1"))
    registry.publish(*wheel("a", "1"))
    registry.login = "me:hunter2"
    index = "--index-url " + registry.url.replace("//", "//me:hunter2@") + "/simple"
    assert installed(layer(index, "--pre", "a")) == {"a": "2rc1"}
    assert not [file for file in empty_home.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
    with pytest.raises(LabError, match="401") as raised:
        layer(index.replace("hunter2", "hunter3"), "a==1")
    assert "hunter3" not in str(raised.value)


def test_local_wheels_constraints_and_hashes_count(registry, tmp_path):
    file, content = wheel("mine", "1", requires=["a"])
    (tmp_path / file).write_bytes(content)
    (tmp_path / "limits.txt").write_text("a<2")
    registry.publish(*wheel("a", "1"))
    registry.publish(*wheel("a", "2"))
    assert installed(layer(f"./{file}", "-c limits.txt", base=tmp_path)) == {"mine": "1", "a": "1"}
    assert installed(layer(f"a==1 --hash=sha256:{sha256(wheel('a', '1')[1])}")) == {"a": "1"}
    with pytest.raises(LabError, match="none of the hashes"):
        layer(f"a==1 --hash=sha256:{sha256(content)}")


def test_an_unsatisfiable_requirement_is_named_with_the_reason(registry):
    registry.publish(*wheel("a", "1", requires=["b>=2"]))
    registry.publish(*wheel("b", "1"))
    with pytest.raises(LabError, match=r"(?s)cannot satisfy a for Python 3\.11\.1.*depends? on b>=2"):
        layer("a")
    with pytest.raises(LabError, match=r"(?s)cannot satisfy .*absent.*No candidates"):
        layer(conda=("absent",))
    with pytest.raises(InputError, match="cannot read"):
        layer(conda=("zlib >>= 1",))
    with pytest.raises(UnavailableError, match=r"no Python 3\.11\.7"):
        layer(python=Python("3.11.7", "conda-forge", "3.11.7"))


def publish_source(registry, name, *more):
    """A source package whose backend needs nothing from an index."""
    file, content = wheel(name, "1")
    backend = "import shutil\ndef build_wheel(out, *_, **__): shutil.copy({0!r}, out); return {0!r}\n"
    members = {
        "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: 1\n",
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": backend.format(file),
        file: content,
    } | dict.fromkeys(more, "")
    registry.publish(f"{name}-1.tar.gz", tarball({f"{name}-1/{k}": v for k, v in members.items()}, "gz"))


def test_pure_source_is_built_and_native_source_is_sent_to_a_step(registry):
    publish_source(registry, "pure", "tests/sample.c")
    publish_source(registry, "native", "src/speedups.c")
    assert "Lib/site-packages/pure.py" in layer("pure").tree.manifest()
    with pytest.raises(LabError, match=r"(?s)native 1 has no wheel.*in a step"):
        layer("native")


def test_pip_keeps_what_conda_installed_unless_it_will_not_do(registry):
    files = {"a-1.dist-info/METADATA": "Name: A\nVersion: 1\n", "a_from_conda.py": ""}
    registry.publish_conda("py-a", "1", {f"site-packages/{k}": v for k, v in files.items()}, noarch="python")
    registry.publish(*wheel("a", "2"))
    registry.publish(*wheel("b", "1", requires=["a"]))
    kept, replaced = layer("b", conda=("py-a",)), layer("b", "a>=2", conda=("py-a",))
    assert installed(kept) == {"b": "1"}
    assert "Lib/site-packages/a_from_conda.py" in kept.tree.manifest()
    assert installed(replaced) == {"a": "2", "b": "1"}
    assert "conda:py-a" not in replaced.packages
    assert not [name for name in replaced.tree.manifest() if "a_from_conda" in name or "a-1.dist" in name]


def test_a_conda_package_holds_no_path_of_its_build(registry):
    build = "D:/bld/z_1/_h_env"
    files = {"Library/lib/pkgconfig/z.pc": f"prefix={build}/Library", "Library/z.cmake": f"set(Z {build})"}
    paths = [{"_path": path, "prefix_placeholder": build, "file_mode": "text"} for path in files]
    activate = '@set "_OLD=%Z_DATA%"\r\n@set "Z_DATA=%CONDA_PREFIX%\\Library\\share"\r\n'
    files |= {"Library/bin/z.pdb": "", "etc/conda/activate.d/z.bat": activate}
    registry.publish_conda("z", "1", files, info={"paths.json": {"paths": paths}})
    built = layer(conda=("z",))
    assert (
        built.tree.files / "Library/lib/pkgconfig/z.pc"
    ).read_text() == "prefix=${pcfiledir}/../../../Library"
    assert (built.tree.files / "Library/z.cmake").read_text() == "set(Z ${CMAKE_CURRENT_LIST_DIR}/..)"
    assert "Library/bin/z.pdb" not in built.tree.manifest()
    assert built.env == {"CONDA_PREFIX": "{root}", "Z_DATA": "{root}\\Library\\share"}
    assert built.search["LIB"] == ("{root}\\Library\\lib",)


def test_packages_for_an_installed_python_are_laid_out_as_a_venv(registry):
    registry.publish(*wheel("pip", "24", scripts="pip = pip:main"))
    for platform in ("win32", "win_amd64"):
        registry.publish(*wheel("a", "1", {"a.txt": platform}, tag=f"cp37-cp37m-{platform}"))
    needs = Needs(python=Python("python.org-3.7", "python.org", "3.7"), pip=("a",), arch="x86")
    files = Resolver().layers(needs, {"python": Installed("3.7.9")})[0].tree.files
    assert (files / "Lib/site-packages/a.txt").read_text() == "win32"
    assert b"#!<launcher_dir>\\python.exe\n" in (files / "Scripts/pip.exe").read_bytes()


def test_a_tool_is_the_version_asked_for(registry):
    for version in ("2.45.1", "2.46.0"):
        registry.publish_conda(
            "git", version, {"Library/bin/git.exe": version, "Library/usr/bin/link.exe": ""}
        )
    for entry in ("git-2.45", "git==2.45.*", "git<2.46"):
        git = layer(python=None, tools=(entry,))
        assert (git.tree.files / "Library/bin/git.exe").read_text() == "2.45.1"
        assert not any("usr" in folder for folder in git.search["PATH"])  # its link.exe is no linker
    assert "{root}\\Library\\bin" in git.search["PATH"]


def test_cuda_is_never_replaced_by_a_neighbour(registry):
    for version in ("12.6.3", "12.8.0"):
        registry.publish(*wheel("cuda_toolkit", version))
    with pytest.raises(UnavailableError, match=r"CUDA 12\.7"):
        layer(python=None, cuda="12.7")


@pytest.mark.parametrize(
    ("needs", "reason"),
    [
        (Needs(cuda="11.6"), "--accept-terms nvidia"),
        (Needs(python=PYTHON, arch="x86"), "no Python for x86"),
        (Needs(python=Python("3.11-debug", "conda-forge", "3.11", debug=True)), "debug"),
        (Needs(pip=("six",)), "`python` axis"),
        (
            Needs(python=Python("python.org-3.12", "python.org", "3.12"), conda=("zlib",)),
            "need a conda Python",
        ),
    ],
)
def test_what_cannot_be_had_is_known_without_the_network(needs, reason):
    assert reason in lacks(needs)


def test_releases_are_those_that_can_be_installed_in_version_order(registry, tmp_path):
    for version in ("1.10", "1.9", "2.0rc1"):
        registry.publish(*wheel("a", version))
    registry.publish(*wheel("a", "1.11"), "data-yanked")
    registry.publish(*wheel("a", "1.12"), 'data-requires-python="&gt;=3.12"')
    registry.publish(*wheel("a", "1.13", tag="cp311-cp311-linux_x86_64"))
    assert releases("pip", "A", "3.11") == ["1.9", "1.10"]
    assert releases("pip", "a", pip=read_requirements(["--pre"], tmp_path)) == [
        "1.9",
        "1.10",
        "1.12",
        "2.0rc1",
    ]
    for version in ("3.6.15", "3.9.7", "3.12.0rc1"):
        registry.publish_conda("python", version, {})
    assert releases("python") == ["3.9.7", "3.11.1"]
