import json

import pytest

from tests.diagnosis.cases import LOGS, diagnose, read_cases
from tests.standins.logs import JOURNEYS, ordinary_output
from winlab.diagnosis.rules.rulebook import cause_ids, load_rulebook

CASES = [case for path in sorted(LOGS.glob("*.txt")) for case in read_cases(path.name)]


def named(diagnosis):
    """The samples were labelled before some causes were split."""
    return (diagnosis.cause, *diagnosis.broader)


@pytest.fixture(scope="module")
def samples(shared):
    folder = shared / "failures"
    entries = map(json.loads, (folder / "index.jsonl").read_text().splitlines())
    return [(entry["file"], entry["cause"], (folder / entry["file"]).read_text("utf-8")) for entry in entries]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.causes[0]}: {case.title}")
def test_names_the_cause_with_evidence_and_a_fix(case):
    diagnosis = diagnose(case.text)
    assert diagnosis.cause in case.causes
    if diagnosis.cause != "unknown":
        assert all(1 <= line <= case.text.count("\n") for line, _ in diagnosis.evidence)
        assert diagnosis.evidence
        assert "{" not in diagnosis.fix


def test_every_cause_has_a_case():
    assert {case.causes[0] for case in CASES} == cause_ids()


def test_every_built_in_pattern_compiles_and_can_be_searched_for():
    assert [
        problem for condition in load_rulebook().conditions if (problem := condition.check_patterns())
    ] == []


def test_ordinary_output_is_no_failure():
    assert diagnose(ordinary_output(2000)).cause == "unknown"


@pytest.mark.parametrize("step", [6, pytest.param(1, marks=pytest.mark.slow)])
def test_the_samples_keep_their_cause_on_every_journey(samples, step):
    for index, (file, cause, text) in enumerate(samples):
        for name in list(JOURNEYS)[index % step :: step]:
            assert cause in named(diagnose(JOURNEYS[name](text))), (file, name)


@pytest.mark.parametrize("lines", [100, pytest.param(5000, marks=pytest.mark.slow)])
def test_the_samples_keep_their_cause_and_fingerprint_when_buried(samples, lines):
    before, after = ordinary_output(lines * 3 // 5, seed=1), ordinary_output(lines * 2 // 5, seed=2)
    for file, cause, text in samples:
        buried = diagnose(f"{before}{text}\n{after}")
        assert cause in named(buried), file
        assert cause == "unknown" or buried.fingerprint == diagnose(text).fingerprint, file


def test_a_thousand_unresolved_symbols_under_an_x86_linker_are_one_mismatch():
    link = r"C:\VS\bin\HostX86\x86\link.exe /DLL /LIBPATH:C:\deps\lib\x64 geo.lib m.obj" + "\n"
    errors = "".join(f"m.obj : error LNK2001: unresolved external symbol _geo_{n}\n" for n in range(1000))
    diagnosis = diagnose(link + errors)
    assert diagnosis.cause == "arch-mismatch"
    assert [line for line, _ in diagnosis.evidence] == [1, 2, 3, 4, 5, 6]
    assert "library-not-linked" in diagnosis.others
    assert diagnose(errors).cause == "library-not-linked"


@pytest.mark.parametrize(
    ("log", "axes", "words"),
    [
        ("LINK : fatal error LNK1104: cannot open file 'python37_d.lib'", {}, "python.org-3.7-debug"),
        ("a.obj : error LNK2019: unresolved external symbol __imp_BCryptGenRandom", {}, "Add bcrypt.lib"),
        ("cl : Command line error D8021 : invalid numeric argument '/Wextra'", {}, "option -Wextra"),
        ("nvcc fatal : Unsupported gpu architecture 'compute_35'", {"cuda": "12.1"}, "CUDA 11.8"),
        (
            "error C1189: #error: -- unsupported Microsoft Visual Studio version!",
            {"cuda": "12.1", "toolset": "msvc-14.40"},
            "msvc-14.39 with CUDA 12.1",
        ),
    ],
)
def test_the_fix_names_this_users_versions_and_flags(log, axes, words):
    assert words in diagnose(log, axes=axes).fix


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (0xC0000005, "native-crash"),
        (-1073741819, "native-crash"),
        (0xC0000194, "native-crash"),
        (0xC0000135, "dll-not-found"),
        (0xC0000139, "dll-entry-point-missing"),
        (0xC000007B, "arch-mismatch"),
        (0xC000013A, "unknown"),
        (0xFFFFFFFF, "unknown"),
        (1, "unknown"),
    ],
)
def test_a_silent_death_is_named_by_its_exit_code(code, cause):
    assert diagnose("", exit_code=code).cause == cause


@pytest.mark.parametrize(
    ("log", "line"),
    [
        ("Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 'x'\na\nb\nc\n", 3),
        ("error: no licence server\nerror: command 'x.exe' failed with exit code 1\n", 1),
        ("CMake Error at CMakeLists.txt:9 (find_package):\n  Could NOT find ZLIB\n\n-- Configuring\n", 2),
        ("one\nchecksum differs\n\n", 2),
    ],
)
def test_an_unknown_failure_still_shows_its_telling_line(log, line):
    diagnosis = diagnose(log)
    assert (diagnosis.cause, diagnosis.evidence[-1].line) == ("unknown", line)


def test_the_environment_holds_what_the_text_states_and_no_guesses():
    log = r"""Python 3.8.3 (tags/v3.8.3:6f8c832) [MSC v.1924 64 bit (AMD64)] on win32
| NVIDIA-SMI 516.01  Driver Version: 516.01  CUDA Version: 11.7 |
"C:\CUDA\v11.3\bin\nvcc" -IC:\Windows Kits\10\include\10.0.19041.0\um"""
    assert diagnose(log).environment == {"python": "3.8", "cuda": "11.3", "sdk": "10.0.19041", "arch": "x64"}


def test_what_ctest_calls_a_segfault_may_be_a_stack_overflow():
    said = "14/19 Test #14: misc_tests ....***Exception: SegFault  1.11 sec\n"
    seen = (
        "winlab: misc_tests.exe died of exception 0xC00000FD (STATUS_STACK_OVERFLOW) at ntdll.dll+0x29a7c\n"
    )
    assert "died of a fault in native code" in diagnose(said).fix
    assert "died of STATUS_STACK_OVERFLOW" in diagnose(said + seen).fix
