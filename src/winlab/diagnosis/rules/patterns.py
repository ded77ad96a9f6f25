"""Regular expressions for text that may have been wrapped, and the keywords that each match must hold."""

import re
from collections import deque
from functools import cache
from typing import NamedTuple

SHORTEST_KEYWORD = 4  # bytes
_AMPLE = 12  # a keyword of this length is rare enough
_MOST_SPELLINGS = 16

_TOKEN = re.compile(
    r"\\(?:x\w\w|u\w{4}|.)|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?(?:P<\w+>|-?\w*:|<?[=!]))?"
    r"|(?:[?*+]|\{\d*,?\d*\})[?+]?|.",
    re.DOTALL,
)


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Case is ignored, `.` also matches a line break, and a space stands for any white space or none."""
    tokens = (r"\s*" if token == " " else token for token in _TOKEN.findall(pattern))
    return re.compile("".join(tokens), re.IGNORECASE | re.DOTALL)


@cache
def keywords_of(pattern: str) -> frozenset[str]:
    """Plain texts, without spaces, of which every match holds one. Empty if they would be too short."""
    keywords = _alternatives(deque(_TOKEN.findall(pattern))).keywords
    return (
        frozenset(keyword[:24] for keyword in keywords)
        if _worth(keywords)[0] >= SHORTEST_KEYWORD
        else frozenset()
    )


class _Part(NamedTuple):
    spellings: set[str] | None  # all that it can match, if that is little
    keywords: set[str]


def _alternatives(tokens: deque[str]) -> _Part:
    branches = [_sequence(tokens)]
    while tokens and tokens.popleft() == "|":
        branches.append(_sequence(tokens))
    spellings = set().union(*(branch.spellings or () for branch in branches))
    is_exact = all(branch.spellings for branch in branches)
    return _Part(spellings if is_exact else None, set().union(*(branch.keywords for branch in branches)))


def _sequence(tokens: deque[str]) -> _Part:
    runs, inner = [{""}], []
    while tokens and tokens[0] not in ("|", ")"):
        is_group = tokens[0].startswith("(")
        part = _atom(tokens)
        if is_group:
            inner.append(part.keywords)
        if not part.spellings or len(runs[-1]) * len(part.spellings) > _MOST_SPELLINGS:
            runs.append({""})
        elif len(part.spellings) > 1 and _worth(runs[-1])[0] >= _AMPLE:
            runs.append(part.spellings)
        else:
            runs[-1] = {start + end for start in runs[-1] for end in part.spellings}
    return _Part(runs[0] if len(runs) == 1 else None, max(runs + inner, key=_worth))


def _atom(tokens: deque[str]) -> _Part:
    token = tokens.popleft()
    if token.startswith("("):
        part = _alternatives(tokens)
        part = _Part({""}, {""}) if token.endswith(("=", "!")) else part
    else:
        part = _single(token)
    if not tokens or tokens[0][0] not in "?*+{" or tokens[0] == "{":
        return part
    is_optional = tokens.popleft().startswith("?") and part.spellings
    return _Part({"", *(part.spellings or ())} if is_optional else None, {""})


@cache
def _single(token: str) -> _Part:
    if token in (" ", r"\b"):
        return _Part({""}, {""})
    if (len(token) == 1 and token not in ".^$\n\t") or re.fullmatch(r"\\\W", token):
        return _Part({token[-1]}, {token[-1]})
    is_small_class = re.fullmatch(r"\[(?:[^\\^ -]|\\\\){1,4}\]", token)
    return _Part(set(token[1:-1]) if is_small_class else None, {""})


def _worth(keywords: set[str]) -> tuple[int, int, int]:
    shortest = min(len(keyword.encode()) for keyword in keywords)
    return min(shortest, _AMPLE), -len(keywords), shortest
