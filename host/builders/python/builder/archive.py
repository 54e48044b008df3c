"""Packs the files that a guest finds in /toolcell/app. docs/servers.md has the format."""

import io
import os
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path

from .compiler import MODULE_SUFFIX

#: With one time for all files, the same sources give the same archive.
TIME = (1985, 10, 26, 12, 0, 0)
#: Bytecode with these flags is used without a look at its source, whose time is no longer that of the build.
UNCHECKED = (1).to_bytes(4, "little") + bytes(8)


def read_tree(root: Path) -> dict[str, bytes]:
    """A guest has been able to write here, so a link that it has left is not followed."""
    return {file.relative_to(root).as_posix(): _content(file) for file in _plain_files(root)}


def _plain_files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()) if stat.S_ISDIR(folder.lstat().st_mode) else []:
        yield from [entry] if stat.S_ISREG(os.lstat(entry).st_mode) else _plain_files(entry)


def _content(file: Path) -> bytes:
    if file.name.endswith(MODULE_SUFFIX):
        # Its code is in the component. The empty file lets Python find the module.
        return b""
    content = file.read_bytes()
    return content[:4] + UNCHECKED + content[16:] if file.suffix == ".pyc" else content


def with_files(archive: bytes, files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO(archive)
    with zipfile.ZipFile(buffer, "a") as packed:
        present = set(packed.namelist())
        for name, content in files.items():
            if name not in present:
                packed.writestr(zipfile.ZipInfo(name, TIME), content, zipfile.ZIP_DEFLATED, compresslevel=3)
    return buffer.getvalue()
