"""Chooses the files of a project that go into its component."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .imports import imported_by
from .named_paths import named_paths
from .programs import attempt, say
from .project_settings import Project
from .snapshot import outermost

#: These may hold secrets or the author's own data, so they are taken only if `include` asks for them.
PRIVATE = re.compile(
    r"\..*|toolcell\.(toml|lock)|id_(rsa|ed25519)|(client_secret.*|credentials|secrets?|token)\.(json|toml|ya?ml)"
    r"|.*\.(env|pem|key|p12|pfx|duckdb|(db|sqlite3?)(-wal|-shm|-journal)?)",
    re.IGNORECASE,
)
PRIVATE_CONTENT = re.compile(rb"\ASQLite format 3|-----BEGIN [A-Z ]*PRIVATE KEY")
NEVER = re.compile(r"__pycache__|node_modules|.*\.(pyc|so|wasm)", re.IGNORECASE)
MOST_NAMED = 10


@dataclass
class Reached:
    #: The paths of the project's own modules that the entry leads to.
    modules: list[str]
    #: The modules that those need from elsewhere.
    imported: list[str]
    #: The outermost modules that they import from the project itself.
    own: list[str]


def collect(project: Project) -> tuple[dict[str, bytes], Reached]:
    """Gives each file by its path in the project."""
    root, entry = project.root.resolve(), project.entry.parent.resolve() / project.entry.name
    found, imported, own = _reached_from(entry, [folder.resolve() for folder in project.import_folders()])
    modules = sorted(file for file in found if file.suffix == ".py")
    found.update(file for path in named_paths(modules, root) for file in (_files_in(path) if path.is_dir() else [path]))
    found = {file for file in found if not NEVER.fullmatch(file.name)}
    ignored = _ignored([file for file in found if file.suffix != ".py"], entry)
    if project.is_folder:
        # A new project has a copy of the SDK, for its tests and its editor.
        tracked = {file for file in _tracked(root) if not file.is_relative_to(root / "toolcell")}
        # A server may load a module by a computed name. Git knows best which ones belong to it.
        takes_modules = not tracked and not any(outermost(name) == "toolcell" for name in imported)
        found.update(file for file in _files_in(root) if file in tracked or (takes_modules and file.suffix == ".py"))
    private = {file for file in found if (file in ignored or _may_be_private(file, root)) and file != entry}
    files = (found - private) | _declared(project.include, root)
    for file in sorted(files):
        if file != entry and not file.resolve().is_relative_to(root):
            sys.exit(f"{file} leads out of {root}, and only files inside are taken; put a copy there")
    _say_which("Taking the data files", [file for file in files if file.suffix != ".py"], root)
    left_out = [file for file in private - files if not file.name.startswith(".git")]
    _say_which("Leaving out what may be private, unless `include` under [tool.toolcell] names it:", left_out, root)
    reached = Reached([file.relative_to(root).as_posix() for file in modules if file in files], imported, own)
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in sorted(files)}, reached


def _may_be_private(file: Path, root: Path) -> bool:
    if PRIVATE.fullmatch(file.name) or any(part.startswith(".") for part in file.relative_to(root).parts):
        return True
    with file.open("rb") as content:
        return file.suffix != ".py" and bool(PRIVATE_CONTENT.search(content.read(1 << 16)))


def _ignored(files: list[Path], entry: Path) -> set[Path]:
    """What Git is told to ignore is often local settings. That says nothing if it ignores the whole project."""
    names = _git(entry.parent, "check-ignore", "--stdin", input="\0".join(map(str, [entry, *files]))) if files else []
    return set() if str(entry) in names else set(map(Path, names))


def _declared(patterns: list[str], root: Path) -> set[Path]:
    files: set[Path] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        is_inside = Path(pattern).parts and not Path(pattern).anchor and ".." not in Path(pattern).parts
        paths = list(root.glob(pattern)) if is_inside else []
        if not paths:
            sys.exit(f"{pattern!r} under `include` names nothing inside {root}; correct it")
        files.update(file for path in paths for file in (_files_in(path) if path.is_dir() else [path]))
    return files


def _say_which(what: str, files: list[Path], root: Path) -> None:
    names = [repr(file.relative_to(root).as_posix())[1:-1] for file in sorted(files)]
    if names:
        say(
            f"{what} {', '.join(names[:MOST_NAMED])}"
            + f", and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        )


def _reached_from(entry: Path, folders: list[Path]) -> tuple[set[Path], list[str], list[str]]:
    """A package is taken whole, with its data."""
    files, imported, seen = {entry}, set(), {"toolcell"}
    if entry.parent != folders[0]:
        files.update(_files_in(folders[0] / entry.relative_to(folders[0]).parts[0]))
    pending = [file for file in files if file.suffix == ".py"]
    while pending:
        for name in imported_by([pending.pop().read_bytes()]):
            top = outermost(name)
            modules = [folder / f"{top}.py" for folder in folders if (folder / f"{top}.py").is_file()]
            packages = [folder / top for folder in folders if any((folder / top).glob("*.py"))]
            if top not in seen and (modules or packages):
                seen.add(top)
                new = set(modules[:1] or _files_in(packages[0])) - files
                files.update(new)
                pending.extend(file for file in new if file.suffix == ".py")
            elif top == "toolcell" or top not in seen:
                imported.add(name)
    return files, sorted(imported), sorted(seen - {"toolcell"})


def _files_in(root: Path) -> Iterator[Path]:
    """It does not enter a hidden folder or a virtual environment."""
    for folder, inner, names in os.walk(root):
        inner[:] = [
            it for it in inner if not (it[0] == "." or NEVER.fullmatch(it) or Path(folder, it, "pyvenv.cfg").exists())
        ]
        yield from (path for name in names if (path := Path(folder, name)).is_file() and not NEVER.fullmatch(name))


def _tracked(root: Path) -> set[Path]:
    return {root / name for name in _git(root, "ls-files")}


def _git(folder: Path, *arguments: str, **options: str) -> list[str]:
    # A repository's own config could name a program as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, *arguments, "-z"]
    return attempt(command, **options).stdout.split("\0")[:-1] if shutil.which("git") else []
