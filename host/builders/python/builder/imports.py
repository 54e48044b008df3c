"""Finds what a source file imports. The guest's Python may be newer than this one, so it is searched and not parsed."""

import re
from collections.abc import Iterable

FROM = re.compile(r"^[ \t]*from[ \t]+(\w[\w.]*)[ \t]+import\b[ \t]*(\([^)]*\)|.*)", re.MULTILINE)
PLAIN = re.compile(r"^[ \t]*import[ \t]+([\w., \t]+)", re.MULTILINE)
FIRST_OF_EACH = re.compile(r"(?:^|[,(])\s*(\w[\w.]*)")


def imported_by(sources: Iterable[bytes]) -> list[str]:
    """`from a import b` gives `a.b` too, as that may be a module."""
    names: set[str] = set()
    for source in sources:
        text = re.sub(r"#.*", "", source.decode("utf-8-sig", errors="replace"))
        for module, members in FROM.findall(text):
            names.update([module], (f"{module}.{member}" for member in FIRST_OF_EACH.findall(members)))
        names.update(name for modules in PLAIN.findall(text) for name in FIRST_OF_EACH.findall(modules))
    return sorted(names)
