import tracemalloc

import pytest

from winlab.results.failed_tests import failed_test_ids
from winlab.results.junit import JunitError, read_cases
from winlab.results.records import StepResult

MIXED = """<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="outer"><testsuite name="inner">
  <testcase classname="a" name="good" time="0.25"><system-out>chatter</system-out></testcase>
  <testcase classname="a" name="bad" time="nan"><failure message="1 != 2">trace</failure><skipped/></testcase>
  <testcase name="broken" time="1,5"><error/><system-out>the reason</system-out></testcase>
  <testcase classname="a" name="DISABLED_x" status="notrun"/>
</testsuite></testsuite></testsuites>"""


@pytest.fixture
def file(tmp_path):
    def write(content, encoding="utf-8"):
        (tmp_path / "junit.xml").write_bytes(content.encode(encoding))
        return tmp_path / "junit.xml"

    return write


def test_each_case_has_its_worst_outcome_and_its_reason(file):
    assert [(c.id, c.outcome, c.seconds, c.message, c.text) for c in read_cases(file(MIXED))] == [
        ("a::good", "passed", 0.25, "", ""),
        ("a::bad", "failed", 0, "1 != 2", "trace"),
        ("inner::broken", "error", 0, "", "the reason"),
        ("a::DISABLED_x", "skipped", 0, "", ""),
    ]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("gbk", "gbk"), ("utf-8", "utf-16"), ("utf-8", "utf-8-sig"), ("utf-16", "utf-8"), ("hex", "utf-8")],
)
def test_files_are_read_in_the_encoding_that_they_really_have(file, declared, encoding):
    text = f'<?xml version="1.0" encoding="{declared}"?><testsuite><testcase name="测试"/></testsuite>'
    assert [case.name for case in read_cases(file(text, encoding))] == ["测试"]


def test_colour_codes_do_not_spoil_a_file(file):
    text = (
        '<testsuite><testcase name="t"><failure>\x1b[31m&#27;&#x1B;red&#10;</failure></testcase></testsuite>'
    )
    assert [case.text for case in read_cases(file(text))] == ["[31mred\n"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('<!DOCTYPE x [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>', "DOCTYPE"),
        ('<!DOCTYPE x [<!ENTITY a SYSTEM "junit.xml">]><testsuite>&a;</testsuite>', "DOCTYPE"),
        ("<testsuite>" * 200, "nested too deeply"),
        ("<html/>", "starts with <html>"),
        ("", "no element found"),
    ],
)
def test_what_is_not_junit_is_refused_with_a_reason(file, text, why):
    with pytest.raises(JunitError, match=why):
        list(read_cases(file(text)))


def test_an_endless_tag_is_refused(file):
    with pytest.raises(JunitError, match="several megabytes"):
        list(read_cases(file('<testsuite name="' + "x" * 20_000_000)))


def test_a_huge_failure_costs_little_memory(file):
    path = file(f"<testsuite><testcase name='t'><failure>{'x' * 10_000_000}</failure></testcase></testsuite>")
    tracemalloc.start()
    (case,) = read_cases(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(case.text) == 8000
    assert peak < 5_000_000


def steps_with(*files):
    return [StepResult(name=name, exit_code=1, seconds=1, log="x.log", junit=name) for name in files]


def test_the_failures_before_a_file_breaks_off_still_count(file, tmp_path):
    file(MIXED[: MIXED.index("DISABLED")])
    assert failed_test_ids(tmp_path, steps_with("junit.xml", "gone.xml")) == ("a::bad", "inner::broken")


def test_a_record_cannot_name_a_file_outside_its_run(file, tmp_path):
    path = file(MIXED)
    (tmp_path / "run").mkdir()
    assert failed_test_ids(tmp_path / "run", steps_with("../junit.xml", str(path))) == ()


def test_a_suite_that_could_not_be_set_up_is_a_failure(file):
    suite = '<testsuite name="db"><error message="no server"/><testcase name="a"/></testsuite>'
    broken, fine = read_cases(file(suite))
    assert (broken.id, broken.outcome, broken.message, fine.outcome) == ("db", "error", "no server", "passed")
