"""Fetches an archive of sources, and checks it by its hash."""

import hashlib
import http.client
import sys
import tarfile
import urllib.request
from pathlib import Path

from .programs import say

PATIENCE = 120


def download(url: str, sha256: str, cache: Path) -> Path:
    file = cache / "downloads" / url.rpartition("/")[2]
    if file.exists() and hashlib.sha256(file.read_bytes()).hexdigest() == sha256:
        return file
    say(f"Fetching {file.name}")
    try:
        with urllib.request.urlopen(url, timeout=PATIENCE) as response:
            content = response.read()
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"cannot fetch {url} ({error}); try again, or save that file as {file}")
    if hashlib.sha256(content).hexdigest() != sha256:
        sys.exit(f"{url} does not have the SHA-256 hash {sha256}, so it is not used")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


def unpack_files(archive: tarfile.TarFile, start: str, into: Path) -> None:
    """Writes the plain files whose paths have this start, each without its outermost folder."""
    for member in archive:
        parts = Path(member.name).parts[1:]
        if member.isfile() and member.name.startswith(start) and ".." not in parts:
            content = archive.extractfile(member)
            assert content, "a plain file has content"
            into.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
            into.joinpath(*parts).write_bytes(content.read())


def unpack_sources(url: str, sha256: str, cache: Path, into: Path) -> None:
    with tarfile.open(download(url, sha256, cache)) as archive:
        unpack_files(archive, "", into)
