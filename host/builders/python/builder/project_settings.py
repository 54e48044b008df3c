"""Reads a project's pyproject.toml and requirements.txt, or a lone file's `# /// script` block."""

import re
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from .published import choose_command

ENTRIES = ["server.py", "main.py", "app.py", "tool.py"]
SCRIPT_BLOCK = re.compile(r"^# /// script\s*?\n((?:#.*\n)*?)# ///\s*$", re.MULTILINE)


@dataclass
class Project:
    #: No file from outside this folder is taken.
    root: Path
    #: The file that the program starts with.
    entry: Path
    dependencies: list[str]
    is_folder: bool = False
    #: Its name and its version, if it has a pyproject.toml that says them.
    package: tuple[str, str] | None = None
    #: A console script of that package's, as `module:function`.
    function: str = ""
    #: The patterns of the files that it asks for.
    include: list[str] = field(default_factory=list)


def read_project(source: Path) -> Project:
    if not source.is_dir():
        return Project(package_root(source), source, _script_dependencies(source))
    manifest, requirements = source / "pyproject.toml", source / "requirements.txt"
    settings = _parse(_read(manifest), manifest) if manifest.exists() else {}
    about, ours = settings.get("project", {}), settings.get("tool", {}).get("toolcell", {})
    names, function = [ours["entry"]] if "entry" in ours else ENTRIES, ""
    if "entry" not in ours and about.get("scripts") and not any((source / name).is_file() for name in ENTRIES):
        remedy = "set `entry` under [tool.toolcell] to its file"
        function = about["scripts"][choose_command(canonicalize_name(about.get("name", "")), about["scripts"], remedy)]
        module = function.partition(":")[0].strip().replace(".", "/")
        names = [f"{folder}{module}{ending}" for folder in ("src/", "") for ending in (".py", "/__init__.py")]
    entry = next((source / name for name in names if (source / name).is_file()), None)
    if entry is None:
        sys.exit(f"{source} has no {', '.join(names)}; name its first file as `entry` under [tool.toolcell]")
    listed = _read_requirements(requirements) if requirements.exists() else []
    dependencies = [*about.get("dependencies", []), *listed, *_script_dependencies(entry)]
    package = (about["name"], about.get("version", "0")) if "name" in about else None
    root = source if package_root(entry).resolve().is_relative_to(source.resolve()) else package_root(entry)
    return Project(root, entry, dependencies, root == source, package, function, ours.get("include", []))


def package_root(file: Path) -> Path:
    """The folder from which a file is imported. A file inside a package is imported as a part of it."""
    root = file.parent
    while (root / "__init__.py").exists():
        root = root / ".." if root.name in ("", "..") else root.parent
    return root


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _parse(toml: str, where: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(toml)
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"{where}: its settings are not valid TOML: {error}")


def _script_dependencies(file: Path) -> list[str]:
    block = "".join(SCRIPT_BLOCK.findall(_read(file)))
    return list(_parse(re.sub(r"(?m)^# ?", "", block), file).get("dependencies", []))


def _read_requirements(file: Path) -> list[str]:
    """One on each line. Hashes are dropped, since they are those of the wheels for another platform."""
    text = re.sub(r"\\\n|--hash=\S+|(?:^|\s)#.*", " ", _read(file))
    requirements = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith("-r "):
            requirements += _read_requirements(file.parent / line[3:].strip())
        # The project itself is taken from its source.
        elif not re.fullmatch(r"(-e\s*)?\./?", line):
            requirements.append(line)
    return requirements
