"""What Windows' own DLLs export, by the lists that MinGW-w64 keeps. Wine has fewer functions, and others."""

import functools
import re
import zipfile

from winlab.errors import WinlabError
from winlab.toolchains.packages.pip.wheels import wheel_file

ZIGLANG = "0.14.1"


@functools.cache
def windows_exports(library: str) -> frozenset[str] | None:
    """Every word in the library's lists. None if there is none, or if they cannot be downloaded."""
    stem = re.escape(library.lower().removesuffix(".dll"))
    if "crt" in stem:
        stem = r"(ucrtbase|api-ms-win-crt|crt-aliases|msvcrt)[\w-]*"
    elif library.lower().startswith(("api-ms-", "ext-ms-")):  # an API set passes on other DLLs' functions
        stem = r"[\w-]+"
    listing = re.compile(rf"ziglang/lib/libc/mingw/[\w-]+/{stem}\.def(\.in)?")
    try:
        with zipfile.ZipFile(wheel_file("ziglang", ZIGLANG)) as wheel:
            text = b"\n".join(map(wheel.read, filter(listing.fullmatch, wheel.namelist()))).decode("latin-1")
    except WinlabError:
        return None
    return frozenset(re.findall(r"\w+", text)) or None
