"""Keeps secrets out of what is stored, in the forms in which programs print them."""

import base64
import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus, unquote

from winlab.spec.passwords import HIDDEN, is_distinctive, passwords_in

# Overwriting every chance occurrence of a shorter text would ruin binaries, and hide nothing.
SHORTEST_IN_FILES = 6

_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: repr(text)[1:-1],
    lambda text: repr(f'"{text}')[2:-1],  # within a text that has both kinds of quotes
    lambda text: ascii(text)[1:-1],
    lambda text: repr(text.encode())[2:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: re.sub("[<>&]", lambda c: f"\\u{ord(c[0]):04x}", json.dumps(text)[1:-1]),
    quote,
    quote_plus,
    lambda text: quote(text, safe=""),
    lambda text: quote(text, safe="!'()*"),
    lambda text: quote(text, safe="!#$%&'()*+,/:;=?@[]"),
    lambda text: re.sub("%..", lambda code: code[0].lower(), quote(text, safe="")),
    html.escape,
    lambda text: html.escape(text, quote=False),
    lambda text: html.escape(text).replace("&#x27;", "'").replace("\n", "&#10;"),
    lambda text: html.escape(text).replace("&#x27;", "&apos;"),
    lambda text: html.escape(text).replace("&#x27;", "&#39;").replace("&quot;", "&#34;"),
    lambda text: text.replace('"', '\\"'),
    lambda text: text.replace('"', '""'),
    lambda text: text.replace("'", "''"),
    lambda text: text.replace("'", "'\"'\"'"),
    lambda text: re.sub(r"[&|<>^]", r"^\g<0>", text),
    re.escape,
)

_CUTS = ((b"...", b"..."), (b"[", b" chars]"))  # pytest's, and unittest's `[12 chars]`
_LONGEST_PIECE = 120

_Forms = dict[bytes, tuple[int, int]]  # each with how many bytes stay at its start and at its end


class _Match(NamedTuple):
    start: int
    hidden_from: int
    end: int  # of what is hidden


class Mask:
    """Replaces secrets in a stream of bytes, wherever the stream is cut.

    Of a secret that is a URL's `://user:password@`, the password alone is replaced. With `same_length`,
    which is for files, a secret becomes as many stars as it has bytes, so a binary keeps its layout.
    """

    def __init__(self, secrets: Iterable[str], same_length: bool = False) -> None:
        self._forms, self._by_cue = _all_forms(frozenset(secrets), same_length)
        self._sorted = sorted(self._forms)
        self._first_bytes = {form[0] for form in self._forms}
        self._longest = max(map(len, self._forms), default=0)
        self._same_length = same_length
        self._held = b""
        self.replaced = 0  # how many secrets it has met

    def feed(self, data: bytes) -> bytes:
        if not self._forms:
            return data
        data = self._held + data
        matches = self._find(data)
        # Hold back the end, if a secret may begin there and go on in the next piece.
        undecided = (
            at
            for at in range(max(len(data) - self._longest + 1, 0), len(data))
            if data[at] in self._first_bytes
            and self._may_go_on(data[at:])
            and not any(match.start < at < match.end for match in matches[-self._longest :])
        )
        cut = next(undecided, len(data))
        self._held = data[cut:]
        return self._replace(data[:cut], [match for match in matches if match.end <= cut])

    def finish(self) -> bytes:
        held, self._held = self._held, b""
        return self._replace(held, self._find(held))

    def text(self, text: str) -> str:
        data = text.encode(errors="replace")
        return self._replace(data, self._find(data)).decode(errors="replace")

    def within(self, value: Any) -> Any:
        """Each text in these dicts, lists and tuples."""
        if isinstance(value, dict):
            return {key: self.within(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.within, value))
        return self.text(value) if isinstance(value, str) else value

    def _may_go_on(self, start: bytes) -> bool:
        after = bisect_right(self._sorted, start)
        return after < len(self._sorted) and self._sorted[after].startswith(start)

    def _find(self, data: bytes) -> list[_Match]:
        # A plain search is many times faster than a pattern, and most data holds no secret.
        present = [
            form for cue, forms in self._by_cue.items() if cue in data for form in forms if form in data
        ]
        pattern = re.compile(b"|".join(map(re.escape, sorted(present, key=len, reverse=True))))
        matches, at = [], 0
        while present and (found := pattern.search(data, at)):
            before, after = self._forms[found[0]]
            at = found.end() - after  # what stays of one form may begin the next
            matches.append(_Match(found.start(), found.start() + before, at))
        return matches

    def _replace(self, data: bytes, matches: list[_Match]) -> bytes:
        pieces, done = [], 0
        for _, start, end in matches:
            pieces += [data[done:start], b"*" * (end - start) if self._same_length else HIDDEN.encode()]
            done = end
        self.replaced += len(matches)
        return b"".join([*pieces, data[done:]])


def distinctive(secrets: Iterable[str]) -> set[str]:
    """Those that a file cannot hold by chance."""
    return {
        secret
        for secret in secrets
        if is_distinctive(secret[:-1].partition("://")[2].split(":", 1)[-1] if _is_login(secret) else secret)
    }


def _is_login(secret: str) -> bool:
    return secret.startswith("://")


@lru_cache(maxsize=16)
def _all_forms(secrets: frozenset[str], for_files: bool) -> tuple[_Forms, dict[bytes, list[bytes]]]:
    """The forms, and the same by a cue: a word that most escapes keep, so one search rules out many."""
    forms: _Forms = {}
    texts, lines = set(), set[str]()
    for secret in (secret.encode(errors="replace").decode() for secret in secrets):
        for password in passwords_in(f"http{secret}" if _is_login(secret) else secret):
            for codec in ("utf-8", "utf-16-le") if password.login else ():
                kept = len(password.before.encode(codec)), len("@".encode(codec))
                forms[str(password.login).encode(codec)] = kept
            if is_distinctive(password.value) if for_files else len(password.value) >= SHORTEST_IN_FILES:
                texts |= {password.value, unquote(password.value)}
        if not _is_login(secret) and (len(secret) >= SHORTEST_IN_FILES or not for_files):
            # A secret of several lines may be printed with other line ends, so its long lines count too.
            texts |= {secret, secret.strip()}
            lines |= {line for line in map(str.strip, secret.splitlines()) if line[7:]}
    cues = dict.fromkeys(forms, b"")
    for text in filter(str.strip, texts | lines):
        word = max(re.findall("[A-Za-z0-9]*", text), key=len)
        for form in _forms_of(text):
            words = (word.encode(codec) for codec in ("utf-8", "utf-16-le"))
            forms[form], cues[form] = (0, 0), next((each for each in words if each in form), b"")
    for data in map(str.encode, texts):
        for form, kept, cue in (*_shortened(data), *_wrapped(data)):
            forms[form], cues[form] = kept, cue
    by_cue: dict[bytes, list[bytes]] = {}
    for form, cue in cues.items():
        by_cue.setdefault(cue, []).append(form)
    return forms, by_cue


def _forms_of(text: str) -> Iterator[bytes]:
    once = {escaped(text) for escaped in _ESCAPES}
    twice = {escaped(each) for each in once for escaped in _ESCAPES}  # as a repr in an XML file is
    yield from (form.encode() for form in twice)
    yield from (form.encode("utf-16-le") for form in once)
    with suppress(UnicodeError):
        yield text.encode("cp1252")
    if len(text) >= SHORTEST_IN_FILES:
        data = text.encode()
        yield from (data.hex().encode(), data.hex().upper().encode())
        yield from (*_in_base64(data), *_in_base64(text.encode("utf-16-le")))


def _shortened(data: bytes) -> Iterator[tuple[bytes, tuple[int, int], bytes]]:
    """Its start or its end, beside the mark with which a test runner cuts a long value."""
    for size in range(SHORTEST_IN_FILES, min(len(data), _LONGEST_PIECE)):
        for after, before in _CUTS:
            yield data[:size] + after, (0, len(after)), data[:SHORTEST_IN_FILES]
            yield before + data[-size:], (len(before), 0), data[-SHORTEST_IN_FILES:]


def _wrapped(data: bytes) -> Iterator[tuple[bytes, tuple[int, int], bytes]]:
    """In Base64 that is broken into lines, as MIME and PEM do."""
    for form in set(_in_base64(data)) if len(data) >= 2 * SHORTEST_IN_FILES else ():
        for width, line_end in product((64, 76), (b"\n", b"\r\n", b"\\n")):
            for first in range(1, min(width + 1, len(form))):
                lines = [form[:first], *(form[at : at + width] for at in range(first, len(form), width))]
                yield line_end.join(lines), (0, 0), form[:7] if first >= 7 else form[7:14]


def _in_base64(data: bytes) -> Iterator[bytes]:
    """Alone, and at each of the three offsets within a longer text, such as `user:password`."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).rstrip(b"=")
        for offset in range(3):
            yield encode(bytes(offset) + data)[-(-offset * 4 // 3) : (offset + len(data)) * 4 // 3]
