"""Reads and writes the sections of a WebAssembly file."""

from collections.abc import Iterable

CUSTOM, CORE_MODULE, GLOBALS, EXPORTS, CODE, TAGS = 0, 1, 6, 7, 10, 13
HEADER_SIZE = 8

Sections = list[tuple[int, bytes]]


def sections_of(file: bytes) -> Sections:
    sections, at = [], HEADER_SIZE
    while at < len(file):
        digits = next(count for count in range(1, 6) if file[at + count] < 0x80)
        size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(file[at + 1 : at + 1 + digits]))
        start = at + 1 + digits
        sections.append((file[at], file[start : start + size]))
        at = start + size
    return sections


def encode(sections: Iterable[tuple[int, bytes]]) -> bytes:
    return b"".join(part for kind, content in sections for part in (bytes([kind]), _number(len(content)), content))


def custom_section(name: str, content: bytes) -> bytes:
    return encode([(CUSTOM, _number(len(name)) + name.encode() + content)])


def throws(module: bytes) -> bool:
    return TAGS in dict(sections_of(module))


def with_real_code(component: bytes, real_modules: dict[bytes, bytes]) -> bytes:
    """`real_modules` has a module for each copy that was linked in its place. It gets its code and its tags back."""
    real_by_code = {dict(sections_of(copy))[CODE]: dict(sections_of(real)) for copy, real in real_modules.items()}

    def restored(module: bytes) -> bytes:
        sections = sections_of(module)
        real = real_by_code.pop(dict(sections).get(CODE, b""), None)
        if real is None:
            return module
        sections = [(kind, real[CODE] if kind == CODE else content) for kind, content in sections]
        place = next(place for place, (kind, _) in enumerate(sections) if kind in (GLOBALS, EXPORTS))
        return module[:HEADER_SIZE] + encode([*sections[:place], (TAGS, real[TAGS]), *sections[place:]])

    sections = [
        (kind, restored(content) if kind == CORE_MODULE else content) for kind, content in sections_of(component)
    ]
    assert not real_by_code, "componentize-py leaves the code of each module as it is"
    return component[:HEADER_SIZE] + encode(sections)


def _number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _number(value >> 7)
