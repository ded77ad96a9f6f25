"""The base of every file's model, and the kinds of value that they share."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, model_validator

from winlab.errors import did_you_mean
from winlab.spec.problems import invalid

T = TypeVar("T")

_NUMBER = r"[0-9]{1,15}(?:\.[0-9]+)?"
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = rf"({_NUMBER}) *(ms|sec|s|min|m|h|d|w) *"
_SIZE = rf"({_NUMBER}) *(?:([kmgt])(i?)b?|b)"


class Model(BaseModel):
    """Frozen; keys are written in kebab-case; an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=lambda name: name.rstrip("_").replace("_", "-"),
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise invalid(f'unknown key "{key}"', cls.fix_for_key(key, known), key)
        return data

    @classmethod
    def fix_for_key(cls, key: str, known: list[str]) -> str:
        return did_you_mean(key, known, limit=len(known))


def read_duration(value: object) -> float:
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise invalid(f'"{value}" is not a duration', "Write one such as 90s, 30m, 1h30m or 7d.")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_SPAN, text))


def read_size(value: object) -> int:
    if isinstance(value, int):
        return value
    match = re.fullmatch(_SIZE, str(value).strip().lower())
    if not match:
        raise invalid(f'"{value}" is not a size', "Write one with its unit, such as 512MB, 64GB or 1TiB.")
    number, prefix, binary = match.groups()
    power = "kmgt".index(prefix) + 1 if prefix else 0
    return int(float(number) * (1024 if binary else 1000) ** power)


def _listed(value: object) -> object:
    if value == "":
        return ()
    return value if isinstance(value, list | tuple) else (value,)


class _AlsoAlone:
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        many = handler(schema)
        return {"anyOf": [many, many["items"]]}


Duration = Annotated[
    float, BeforeValidator(read_duration), WithJsonSchema({"type": "string", "examples": ["30m"]})
]
"""Seconds, from `90s`, `30m`, `1h30m`, `7d` or a bare number of seconds."""

ByteSize = Annotated[
    int, BeforeValidator(read_size), WithJsonSchema({"type": "string", "examples": ["64GB"]})
]
"""Bytes, from `64GB` (powers of 1000) or `64GiB` (powers of 1024)."""

OneOrList = Annotated[tuple[T, ...], BeforeValidator(_listed), _AlsoAlone()]
"""A tuple, from a list, from one value alone, or from nothing."""
