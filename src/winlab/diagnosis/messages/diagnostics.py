"""What compilers, linkers and the loader said, as records that do not depend on the message's language."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from winlab.diagnosis.messages import statuses
from winlab.diagnosis.messages.symbols import symbol_in
from winlab.diagnosis.messages.translations import translate
from winlab.diagnosis.reading.passages import Evidence, Passage


@dataclass(frozen=True)
class Diagnostic:
    evidence: Evidence
    offset: int  # in the log; unlike the line number it still tells near from far when lines were joined
    tool: str = ""  # cl, link, msbuild, clang, lld-link, nvcc, windows; empty for a rule's own `text`
    code: str = ""  # MSVC's, also for the same complaint from another tool
    is_error: bool = True
    file: str = ""  # without its folder
    name: str = ""  # the symbol, file, option or identifier that it is about
    symbol: str = ""  # decorated
    message: str = ""
    values: Mapping[str, str] = field(default_factory=dict)  # more that a fix can quote


_TOOLS = {"C": "cl", "D": "cl", "E": "cl", "LNK": "link", "CVT": "link", "RC": "rc", "U": "nmake", "A": "ml"}
_ERROR_WORDS = "error|erreur|errore|erro|fehler|chyba|hata|błąd|шибка|错误|錯誤|エラー|오류"
KEYWORDS = frozenset(
    {word + code for word in _ERROR_WORDS.split("|") for code in ("c1", "c2", "c3", "c4", "c7", "d8", "msb")}
    | {"lnk1", "lnk2", "error:", "error#", "errorrc", "erroru1", "errora2", "fatal:", "error(active)"}
    | {"undefinedreferenceto", "multipledefinitionof"}
)

_HEAD = re.compile(
    r"(?P<code>(?P<family>LNK|MSB|FTK|TRK|CVT|RC|[CDEUA])\d{4})(?![\w.\\/-])(?P<colon>\s*[:：])?"
    r"|(?P<severity>error|fatal|warning)\s*(?:#\d+(?:-D)?\s*)?:|(?P<gnu>(?=undefined reference|multiple def))"
)
_SEVERITY = re.compile(
    rf"(?:(?:fatal|catastrophic)\s*)?(?:(?P<error>{_ERROR_WORDS})(?:\s*\(\w+\))?|(?P<warning>warn(?:ing|ung)"
    r"|avertissement|advertencia|avviso|aviso|info|message|note|предупреждение|警告|경고))[\s|*`]*$",
    re.IGNORECASE,
)
_ORIGIN = re.compile(
    r"(?:^|[\s\\/:>(\"'])(?P<file>[^\s\\/:>(\"']++)(?:\((?P<place>[^()]{1,120})\)|(?P<line>(?::\d+){1,2}))?\s*"
    r"(?::\s*(?:fatal|catastrophic|[Cc]ommand line|[^\x00-\x7f]+)?\s*)?$"
)
_SOURCE = re.compile(r"(?i)\.(?:c|cc|cpp|cxx|c\+\+|cu|cuh|h|hh|hpp|hxx|inl|inc|ipp|ixx|tcc|ii)$|^[a-z_]+$")
_COLUMN = re.compile(r"(?i)\t[^\t\n]*?([^\t\n\\/]+\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|obj|lib|exe|dll|pyd)\)?)\t")
_QUOTED = re.compile(r"(?<![A-Za-z])['\"“‘«„「\ufffd]+\s*([!#-&(-~][ !#-&(-~]{0,400}?)\s*['\"”’»“」\ufffd]")
_FILE_NAME = re.compile(r"(?<![\w.+/\\:-])(?:\.\.?[\\/])*\w[\w.+/\\:-]{0,300}\.[A-Za-z]{1,8}\b", re.ASCII)
_PROGRAM = re.compile(r"(?i)([\w+.-]+?)(?:\.exe['\"”]*|['\"”])[^\n'\"\\]{0,50}'?$")
_FRAME = re.compile(r'File\s*"[^"<]*?([^"<\\/]+)",\s*line\s*\d+\s*in\s*(\S+)')  # faulthandler's: no comma
_MODULE = re.compile(r"(?i)(?:module name:|faulting module|0x[0-9a-f]+\s*\(|\bin)\s*([\w.+-]+\.(?:dll|pyd))")
_MODULE_AFTER = re.compile(r"\s*\(\w+\)\s*at\s*([\w.+-]+?)\+0x")  # as winlab's agent reports a crash

_ABOUT_SYMBOLS = frozenset({"LNK2001", "LNK2019", "LNK2005", "LNK4006", "LNK4049", "LNK4217", "LNK4286"})
_ABOUT_FILES = frozenset(
    {"LNK1104", "LNK1168", "LNK1181", "LNK1201", "C1033", "C1034", "C1041", "C1083", "E1696", "RC1015"}
)
_TRANSLATED_ARGUMENT = frozenset({"C2001", "C2220", "C2440", "C4244", "C4267", "C4819"})
_LONGEST_MESSAGE = 6000


def parse_diagnostics(passage: Passage) -> Iterator[Diagnostic]:
    heads = list(_HEAD.finditer(passage.text, passage.start))
    for head, following in pairwise([*heads, None]):
        if head is None or head.start() >= passage.end:
            return
        # A message may be wrapped, so it runs on over line breaks.
        end = following.start() if following and following["code"] else len(passage.text)
        message = passage.text[head.end() : min(end, head.end() + _LONGEST_MESSAGE)]
        before = passage.text[max(0, head.start() - 200) : head.start()]
        parse = _coded if head["code"] else _uncoded
        if diagnostic := parse(passage, head, before, message):
            yield diagnostic


def parse_statuses(passage: Passage) -> Iterator[Diagnostic]:
    for code, match in statuses.statuses_in(passage.text, passage.start, passage.end):
        before = passage.text[max(0, match.start() - 250) : match.start()]
        after = passage.text[match.end() : match.end() + 1500]
        program, frame = _PROGRAM.search(before[-120:]), _FRAME.search(after)
        module = _MODULE.search(before) or _MODULE_AFTER.match(after)
        place = f"{frame[2]} of {frame[1]}" if frame else module[1] if module else ""
        is_vague = match[0].lower().endswith("segfault")  # CTest calls a stack overflow that too
        yield Diagnostic(
            passage.quote(match.start()),
            passage.offset + match.start(),
            "windows",
            statuses.code_text(code),
            file=program[1] if program else "",
            values={"status": "" if is_vague else statuses.NAMES[code], "place": place},
        )


def from_exit_code(code: int, offset: int) -> Diagnostic:
    name = statuses.NAMES.get(code, "an exception")
    text = statuses.code_text(code)
    return Diagnostic(
        Evidence(0, f"exit code {text}: {name}"), offset, "windows", text, values={"status": name}
    )


def base_name(path: str) -> str:
    return re.split(r"[\\/]", path)[-1].strip()


def _coded(passage: Passage, head: re.Match[str], before: str, message: str) -> Diagnostic | None:
    code, severity = head["code"], _SEVERITY.search(before[-40:])
    in_table = message.startswith("\t")
    if not severity and (before[-1:].isalnum() or not (head["colon"] or in_table) or code[0] in "EUA"):
        return None
    warns_by_code = re.match(r"LNK4|C[456]|D9|RC4", code)
    is_error = bool(severity["error"]) if severity else not warns_by_code
    origin = _origin(before[: len(before) - len(severity[0])] if severity else before)
    column = _COLUMN.search(message[1:].partition("\n")[0]) if in_table else None
    file = column[1] if column else _file_of(origin)
    message = message.lstrip(" \t\n|*`")
    symbol = symbol_in(message) if code in _ABOUT_SYMBOLS else None
    return Diagnostic(
        passage.quote(head.start()),
        passage.offset + head.start(),
        _TOOLS.get(head["family"], "msbuild"),
        code,
        is_error,
        file,
        symbol.name if symbol else _subject(code, message),
        symbol.decorated if symbol else "",
        _first_lines(message),
    )


def _uncoded(passage: Passage, head: re.Match[str], before: str, message: str) -> Diagnostic | None:
    origin = _origin(before)
    file = origin["file"] if origin else ""
    located = origin and (origin["line"] or (origin["place"] or "x")[0].isdigit()) and _SOURCE.search(file)
    from_source = bool(located) and head["gnu"] is None  # ld names the source line too
    translated = translate("" if located else file, message.lstrip(), from_source=from_source)
    if translated is None:
        return None
    return Diagnostic(
        passage.quote(head.start()),
        passage.offset + head.start(),
        translated.tool,
        translated.code,
        head["severity"] != "warning",
        file if located else translated.file,
        translated.name,
        translated.symbol,
        _first_lines(message.lstrip()),
    )


def _origin(before: str) -> re.Match[str] | None:
    return _ORIGIN.search(" ".join(before.split()[-4:])[-160:])


def _file_of(origin: re.Match[str] | None) -> str:
    if not origin or ":" not in origin[0][1:] or origin["file"].lower() in ("link", "cl"):
        return ""
    is_member = origin["place"] and not origin["place"][0].isdigit()
    return f"{origin['file']}({base_name(origin['place'])})" if is_member else origin["file"]


def _subject(code: str, message: str) -> str:
    text = message[:700].replace("\n", " ")
    quoted = _QUOTED.search(text)
    if code in _ABOUT_FILES:
        named = _FILE_NAME.search(text)  # the quotation marks may have been lost with the encoding
        if named and not (quoted and quoted.start() <= named.start() and quoted[1].strip(": ")):
            return named[0]
    elif not code.startswith(("C2", "C3", "C4", "C7")) or code in _TRANSLATED_ARGUMENT:
        return ""
    return quoted[1] if quoted and quoted.start() < 80 else ""


def _first_lines(message: str) -> str:
    return "\n".join([line for line in message[:700].split("\n") if line][:4])
