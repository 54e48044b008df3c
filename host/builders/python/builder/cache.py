"""Keeps what a step has made, under a digest of all that went into it."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path


def digest(*inputs: object) -> str:
    """A path counts with its content, and a folder with all that is in it."""
    hasher = hashlib.sha256()
    for it in inputs:
        if isinstance(it, Path):
            for file in files_in(it) if it.is_dir() else [it]:
                hasher.update(file.relative_to(it).as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
        else:
            hasher.update(repr(it).encode())
    return hasher.hexdigest()[:16]


def files_in(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)


def made(folder: Path, make: Callable[[Path], object]) -> Path:
    """`make` fills a new folder, unless an earlier build has. A step that is interrupted leaves nothing."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
            draft = Path(temporary, "draft")
            draft.mkdir()
            make(draft)
            draft.rename(folder)
    folder.touch()
    return folder


def keep_latest(folder: Path, count: int) -> None:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.stat().st_mtime)[:-count]:
        shutil.rmtree(entry)
