import base64
import html
import io
import json
import re
import shlex
import subprocess
from urllib.parse import quote, quote_plus
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from winlab.guest.protocol.archives import pack
from winlab.machine.masking import Mask
from winlab.machine.workspace import store_files
from winlab.spec.passwords import secrets_in

words = st.text("ab", min_size=1, max_size=5)


@given(st.lists(words, min_size=1, max_size=3), st.text("abc", max_size=40), st.integers(1, 7))
def test_where_a_stream_is_cut_changes_nothing(secrets, text, size):
    mask, data = Mask(secrets), text.encode()
    pieces = [mask.feed(data[at : at + size]) for at in range(0, len(data), size)]
    masked = b"".join([*pieces, mask.finish()]).decode()
    assert masked == Mask(secrets).text(text)
    assert not any(secret in masked for secret in secrets)


def test_a_secret_is_masked_as_utf16_and_with_other_line_ends():
    mask = Mask(["first line\nsecond line"])
    assert mask.text("first line\r\nsecond line") == "***\r\n***"
    assert mask.feed("<first line>".encode("utf-16-le")) + mask.finish() == b"<\0***>\0"


@pytest.mark.parametrize("name", ["../escaped", "/escaped", "a/../../escaped", "C:escaped", "..\\escaped"])
def test_a_machine_cannot_write_outside_the_folder(tmp_path, name):
    archive = io.BytesIO()
    pack(archive, {}, [(name, __file__)])
    with pytest.raises(OSError, match="refused"):
        store_files(archive, tmp_path / "a" / "b", ())
    assert not list(tmp_path.iterdir())


SECRET = "MADEUP&pa\\ss/9 <'\"é"


def as_xml(text):
    return ElementTree.tostring(ElementTree.Element("a", b=text), encoding="unicode")


@pytest.mark.parametrize(
    "printed",
    [
        repr,
        ascii,
        json.dumps,
        html.escape,
        as_xml,
        shlex.quote,
        quote_plus,
        lambda text: quote(text, safe=""),
        lambda text: repr(text.encode()),
        lambda text: json.dumps(repr(text)),
        lambda text: as_xml(repr({"TOKEN": text})),
        lambda text: subprocess.list2cmdline([text]),
    ],
)
def test_an_escaped_secret_is_masked(printed):
    for same_length in (False, True):
        assert "MADEUP" not in Mask([SECRET], same_length).text(f"before {printed(SECRET)} after")


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le"])
def test_an_encoded_secret_is_masked_wherever_it_lies_in_the_text(user, codec):
    encoded = base64.b64encode(f"{user}{SECRET}!".encode(codec)).decode()
    assert len(Mask([SECRET]).text(encoded)) < 24 < len(encoded)
    assert Mask([SECRET]).text(SECRET.encode().hex()) == "***"


def test_a_urls_password_is_masked_alone_too_unless_it_is_an_ordinary_word_in_a_file():
    secrets = secrets_in("db://me:postgres@a db://me:p%40ssw0rd@b db://me:test@c")
    text = "db://me:postgres@a postgres p@ssw0rd db://me:test@c test_add"
    assert Mask(secrets).text(text) == "db://me:***@a *** *** db://me:***@c test_add"
    assert Mask(secrets, True).text(text) == "db://me:********@a postgres ******** db://me:****@c test_add"


TOKEN = "ghp_MADEUP0123456789abcdefghijklmnopqrst"


@pytest.mark.parametrize("before", range(57))
def test_a_secret_is_masked_in_base64_that_is_broken_into_lines(before):
    masked = Mask([TOKEN]).text(base64.encodebytes(f"{' ' * before}{TOKEN}".encode()).decode())
    assert len(re.sub(r"ICAg|\W", "", masked)) < 8


@pytest.mark.parametrize(
    ("printed", "masked"),
    [
        (f"assert '{TOKEN[:12]}...{TOKEN[-13:]}' == 'x'", "assert '***...***' == 'x'"),
        (f"'{TOKEN[:9]}[20 chars]{TOKEN[-11:]}' != 'x'", "'***[20 chars]***' != 'x'"),
        (f"{TOKEN[:6]} is the start of many", f"{TOKEN[:6]} is the start of many"),
    ],
)
def test_what_a_test_runner_leaves_of_a_long_secret_is_masked(printed, masked):
    mask = Mask([TOKEN])
    assert mask.text(printed) == masked
    assert b"".join([*(mask.feed(letter.encode()) for letter in printed), mask.finish()]).decode() == masked
