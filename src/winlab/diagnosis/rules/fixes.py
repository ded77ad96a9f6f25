"""A rule's fix, with this user's names and versions filled in."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from winlab.catalog.entries import Break
from winlab.catalog.load import load_catalog
from winlab.catalog.rules import conflict, gpu_conflict
from winlab.catalog.versions import numbers
from winlab.diagnosis.installers import Package, installer_of
from winlab.diagnosis.messages.demangle import demangle
from winlab.diagnosis.messages.diagnostics import base_name
from winlab.diagnosis.messages.symbols import library_of
from winlab.diagnosis.rules.patterns import compile_pattern
from winlab.diagnosis.rules.ranking import RuleMatch
from winlab.diagnosis.rules.rule import Sentence
from winlab.diagnosis.rules.rulebook import equivalents
from winlab.errors import InputError
from winlab.guest.arch import arch_of

_PLACEHOLDER = re.compile(r"\{(?P<key>[a-z_]+)(?:\|(?P<otherwise>[^{}]*))?\}")
_LISTED = 3
_TOOLS_ON_PYPI = ("cmake", "ninja", "meson", "swig", "conan")
_FRAMEWORK_CUDA = re.compile(r"\+cu(\d\d)(\d)\b|used to build PyTorch: (\d+)\.(\d)")


def write_fix(sentences: Iterable[Sentence], values: Mapping[str, str], text: str) -> str | None:
    """`{key|words}` falls back on the words; a sentence with any other unknown `{key}` is left out."""
    known = {key: value for key, value in values.items() if value and value != "none"}

    def fits(sentence: Sentence) -> bool:
        placeholders = _PLACEHOLDER.finditer(sentence.say)
        return (
            all(each["key"] in known or each["otherwise"] is not None for each in placeholders)
            and not (sentence.with_ and not compile_pattern(sentence.with_).search(text))
            and not (sentence.unless and compile_pattern(sentence.unless).search(text))
        )

    written = (
        _PLACEHOLDER.sub(lambda each: known.get(each["key"], each["otherwise"]), sentence.say)
        for sentence in filter(fits, sentences)
    )
    return " ".join(written) or None


def listed(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (" and more" if len(names) > _LISTED else "")


def values_of_machine(axes: Mapping[str, str], package: Package | None, text: str) -> dict[str, str]:
    python = re.search(r"\d\.\d+", axes.get("python", ""))
    installer = package.installer if package else installer_of(text)
    values = {
        **axes,
        "installer": installer,
        "install": "uv pip install" if installer == "uv" else "pip install",
        "target": f"Python {python[0]} on Windows" if python else "this Python on Windows",
    }
    if python:
        tag = f"cp{python[0].replace('.', '')}"
        values |= {
            "python_version": python[0],
            "tags": f"{tag}-{tag}-{arch_of(axes.get('arch', 'x64')).wheel}",
        }
    if package:
        values |= {"package": package.name, "requirement": package.requirement}
    if built_with := _FRAMEWORK_CUDA.search(text):
        values["framework_cuda"] = ".".join(filter(None, built_with.groups()))
    if axes.get("cuda") in ("11.8", "12.1", "12.4", "12.6", "12.8", "13.0"):  # those with an index at PyTorch
        values["cuda_tag"] = f"cu{axes['cuda'].replace('.', '')}"
    return values


def values_of_match(matched: RuleMatch, machine: Mapping[str, str]) -> dict[str, str]:
    first = min(matched.diagnostics, key=lambda each: (not each.name, not each.values.get("status")))
    names = list(dict.fromkeys(each.name for each in matched.diagnostics if each.name))
    libraries = list(dict.fromkeys(filter(None, map(library_of, names[:100])))) if first.symbol else []
    name = first.name or first.values.get("module") or first.values.get("imported", "")
    values = dict(machine)
    for diagnostic in (*matched.context, first):
        values |= {key: value for key, value in diagnostic.values.items() if value}
    values |= {
        "package": machine.get("package") or values.get("package", ""),
        "name": demangle(name).signature,
        "base_name": base_name(name),
        "names": listed(names),
        "file": first.file,
        "code": first.code,
        "library": " and ".join(library.name for library in libraries[:_LISTED]),
        "macro": " and ".join(library.macro for library in libraries if library.macro),
        "tool_package": name.lower() if name.lower() in _TOOLS_ON_PYPI else "",
    }
    if matched.rule.cause == "posix-api-missing":
        table = equivalents()["c" if first.tool else "python"]
        values["equivalent"] = next((table[form] for form in table if re.fullmatch(form, name)), "")
    return values | _from_catalog(values) if matched.rule.cause.startswith("cuda-") else values


def known_break(cause: str, axes: Mapping[str, str], text: str) -> Break | None:
    """What this MSVC or CUDA is known to break, if the text shows it. An unknown version may be any."""
    catalog, msvc = load_catalog(), ""
    with suppress(InputError, KeyError):
        toolset = catalog.toolset(axes["toolset"])
        msvc = (
            "0" if toolset.family != "msvc" else toolset.version if toolset.name.startswith("msvc-") else ""
        )

    def holds(version: str, span: tuple[str, ...]) -> bool:
        own = numbers(version)[:2]
        return not (own and span) or (numbers(span[0]) <= own and (len(span) == 1 or own <= numbers(span[1])))

    for each in catalog.breaks.values():
        fits = cause in each.causes and holds(msvc, each.msvc) and holds(axes.get("cuda", ""), each.cuda)
        with suppress(re.error):
            if fits and compile_pattern(each.sign).search(text):
                return each
    return None


def _from_catalog(values: Mapping[str, str]) -> dict[str, str]:
    """What the catalog knows of these versions. A stranger's may be too old or too new for it."""
    if "cuda" not in values:
        return {}
    catalog, facts = load_catalog(), {}
    with suppress(InputError, KeyError):
        cuda = catalog.cuda_facts(values["cuda"])
        facts["least_driver"] = cuda.driver
        facts["msvc_range"] = " to ".join(str(version) for version in cuda.msc_ver)
        gpu = re.fullmatch(r"(?:sm_|compute_)?(\d+)\.?(\d)[af]?", values.get("name", ""))
        if found := gpu and gpu_conflict(catalog, values["cuda"], gpu=f"sm_{gpu[1]}{gpu[2]}"):
            facts["gpu_conflict"] = found.reason
        if found := conflict(catalog, toolset=catalog.toolset(values["toolset"]), cuda=values["cuda"]):
            facts["host_conflict"] = found.reason
            del facts["msvc_range"]
    return facts
