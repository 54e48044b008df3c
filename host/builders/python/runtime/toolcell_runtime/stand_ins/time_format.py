"""`strftime` as glibc has it. WASI's knows no time zone, and gives an empty text for a format with anything new in it."""

import re
import time
from typing import Any

from _toolcell_shim import replace_builtin

_DIRECTIVE = re.compile(r"%([-_0^#]*)(\d*)[EO]?(.?)", re.DOTALL)
#: These are the same as those others, but for their case or their padding.
_ALIASES = {"k": ("_", "H"), "l": ("_", "I"), "P": ("#", "p")}
_PADDING = {"-": "", "_": " ", "0": "0"}


def _of_zone(letter: str, fields: Any) -> str:
    if letter == "s":
        return str(int(time.mktime(fields)))
    if letter == "Z":
        return getattr(fields, "tm_zone", None) or ("" if fields[8] < 0 else time.tzname[fields[8] > 0])
    offset = getattr(fields, "tm_gmtoff", None) or 0
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}{abs(offset) // 60 % 60:02}"


def install() -> None:
    def expand(directive: re.Match[str], fields: Any) -> str:
        first_flag, letter = _ALIASES.get(directive[3], ("", directive[3]))
        flags = first_flag + directive[1]
        text: str = _of_zone(letter, fields) if letter in ("s", "Z", "z") else plain(f"%{letter}", fields)
        if not text and letter != "Z":
            return directive[0]
        padding = [_PADDING[flag] for flag in flags if flag in _PADDING]
        width, is_number = max(int(directive[2] or 0), len(text)), text.strip().isdigit()
        if is_number and padding:
            text = str(int(text))
        text = text.lower() if "#" in flags and letter in "pZ" else text.upper() if {"^", "#"} & {*flags} else text
        fill = padding[-1] if padding else "0" if is_number else " "
        return text.rjust(width, fill) if fill else text

    def strftime(format: str, fields: Any = None, /) -> str:
        given = time.localtime() if fields is None else fields
        return _DIRECTIVE.sub(lambda directive: expand(directive, given), format)

    plain = replace_builtin(time.strftime, strftime)
