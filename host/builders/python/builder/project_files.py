"""Chooses the files of a project that go into its component."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from .imports import imported_by
from .programs import attempt, say
from .project_settings import Project, package_root
from .snapshot import outermost

#: These may hold secrets or the author's own data, so they are taken only if `include` asks for them.
PRIVATE = re.compile(r"\..*|toolcell\.(toml|lock)|id_(rsa|ed25519)|.*\.(env|pem|key|p12|pfx|db|sqlite3?)", re.I)
NEVER = re.compile(r"__pycache__|node_modules|componentize-py\.toml|.*\.(pyc|so|wasm)", re.I)
MOST_NAMED = 10


def collect(project: Project) -> tuple[dict[str, bytes], list[str]]:
    """Gives each file by its path in the project, and the modules that the entry needs from elsewhere."""
    root, entry = project.root.resolve(), project.entry.parent.resolve() / project.entry.name
    reached, imported = _reached_from(entry, [package_root(entry), entry.parent] if project.is_folder else [root])
    files = set(reached)
    if project.is_folder:
        tracked = _tracked(root)
        files.update(file for file in _public_files(root) if file.suffix == ".py" or file in tracked)
        declared = (path for pattern in project.include for path in root.glob(pattern))
        found = (file for path in declared for file in (path.rglob("*") if path.is_dir() else [path]))
        files.update(file for file in found if file.is_file() and not NEVER.fullmatch(file.name))
    by_path = {file.relative_to(root).as_posix(): file.read_bytes() for file in sorted(files) if file.is_relative_to(root)}
    if data := [path for path in by_path if not path.endswith(".py")]:
        more = f", and {len(data) - MOST_NAMED} more" if len(data) > MOST_NAMED else ""
        say(f"Taking the data files {', '.join(data[:MOST_NAMED])}{more}")
    return by_path, imported


def _reached_from(entry: Path, folders: list[Path]) -> tuple[set[Path], list[str]]:
    """A package is taken whole, with its data."""
    files, imported, seen = {entry}, set(), {"toolcell"}
    if entry.parent != folders[0]:
        files.update(_public_files(folders[0] / entry.relative_to(folders[0]).parts[0]))
    pending = [file for file in files if file.suffix == ".py"]
    while pending:
        for name in imported_by([pending.pop().read_bytes()]):
            top = outermost(name)
            modules = [folder / f"{top}.py" for folder in folders if (folder / f"{top}.py").is_file()]
            packages = [folder / top for folder in folders if any((folder / top).glob("*.py"))]
            if top not in seen and (modules or packages):
                seen.add(top)
                new = set(modules[:1] or _public_files(packages[0])) - files
                files.update(new)
                pending.extend(file for file in new if file.suffix == ".py")
            elif top == "toolcell" or top not in seen:
                imported.add(name)
    return files, sorted(imported)


def _public_files(root: Path) -> Iterator[Path]:
    def is_public(path: Path) -> bool:
        is_environment = (path / "pyvenv.cfg").exists()
        is_link_to_data = path.is_symlink() and path.suffix != ".py"
        return not (PRIVATE.fullmatch(path.name) or NEVER.fullmatch(path.name) or is_environment or is_link_to_data)

    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if is_public(Path(folder, name))]
        yield from (path for name in names if (path := Path(folder, name)).is_file() and is_public(path))


def _tracked(root: Path) -> set[Path]:
    # A repository's own config could name a program as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", root, "ls-files", "-z"]
    return {root / name for name in attempt(command).stdout.split("\0")} if shutil.which("git") else set()
