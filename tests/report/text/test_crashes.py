from winlab.report.text.crashes import crash_text
from winlab.results.records import Crash, Frame

MODULES = [r"C:\wl\1\python\python313.dll", r"C:\wl\1\src\boom.pyd", r"C:\windows\system32\ntdll.dll"]
OUTER = [Frame(module="python313.dll", offset=0x20), Frame(module="ntdll.dll", offset=0x30)]


def text_of(*frames):
    return crash_text(
        Crash(program="python.exe", code=5, name="BOOM", modules=MODULES, stack=[*frames, *OUTER])
    )


def test_a_stack_ends_with_the_users_last_frame_and_folds_recursion():
    frame = Frame(module="boom.pyd", offset=1, function="walk", file="tree.c", line=7)
    assert text_of(*[frame] * 40) == ["crash  python.exe: BOOM", "stack  walk at tree.c:7 (40 times)"]


def test_a_stack_that_was_cut_short_says_so():
    frame = Frame(module="boom.pyd", offset=1, function="walk", file="tree.c", line=7)
    assert "read no further" in text_of(*[frame] * 64)[-1]


def test_without_symbols_it_says_how_to_build_with_them():
    *_, frame, hint = text_of(OUTER[0], Frame(module="boom.pyd", offset=0x1086))
    assert frame.strip() == "boom.pyd+0x1086"
    assert hint.startswith("hint   boom.pyd has no symbols")
    assert "/Zi" in hint


def test_python_frames_end_with_the_last_in_the_source():
    files = [r"C:\wl\1\python\Lib\json.py", "tests/test_a.py", r"C:\wl\1\python\Lib\runner.py", "<frozen>"]
    calls = [Frame(function="f", file=file, line=1) for file in files]
    lines = crash_text(Crash(program="python.exe", code=5, name="BOOM", python_stack=calls))
    assert (len(lines), lines[-1].strip()) == (3, "f at tests/test_a.py:1")
