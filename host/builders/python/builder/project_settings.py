"""Reads a project's pyproject.toml and requirements.txt, or a lone file's `# /// script` block."""

import re
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from .choice import ONLY_WHEELS
from .published import choose_command

ENTRIES = ["server.py", "main.py", "app.py", "tool.py"]
INDEX_OPTION = re.compile(r"--(pre|prefer-binary|no-index)|(-i|--index-url|--extra-index-url|--trusted-host)[ =]+\S+")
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

    def import_folders(self) -> list[Path]:
        """A project's own packages are found as they would be once it is installed, and also beside its entry."""
        others = [self.entry.parent, self.root / "src", self.root] if self.is_folder else []
        return [folder for folder in [package_root(self.entry), *others] if folder.is_dir()]


def read_project(source: Path) -> Project:
    if not source.is_dir():
        block = _script_block(source)
        include = block.get("tool", {}).get("toolcell", {}).get("include", [])
        return Project(package_root(source), source, _dependencies_in(block, source), include=include)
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
    if entry.suffix != ".py" or not entry.parent.resolve().is_relative_to(source.resolve()):
        sys.exit(f"{manifest}: its `entry` must be a .py file inside the project")
    listed = _read_requirements(requirements) if requirements.exists() else []
    dependencies = [*_dependencies_in(about, manifest), *listed, *_dependencies_in(_script_block(entry), entry)]
    if not dependencies and settings.get("tool", {}).get("poetry", {}).get("dependencies", {}).keys() - {"python"}:
        sys.exit(f"{manifest}: [tool.poetry.dependencies] is not read; list them as `dependencies` under [project]")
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
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        sys.exit(f"{file} is in UTF-16; save it as UTF-8")
    return text


def _parse(toml: str, where: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(toml)
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"{where}: its settings are not valid TOML: {error}")


def _script_block(file: Path) -> dict[str, Any]:
    return _parse(re.sub(r"(?m)^# ?", "", "".join(SCRIPT_BLOCK.findall(_read(file)))), file)


def _dependencies_in(table: dict[str, Any], file: Path) -> list[str]:
    listed = table.get("dependencies", [])
    if not isinstance(listed, list):
        sys.exit(f'{file}: `dependencies` must be a list, like ["httpx"]')
    return [_checked(str(line).strip(), file) for line in listed]


def _read_requirements(file: Path, outer: tuple[Path, ...] = ()) -> list[str]:
    """One on each line. Hashes are dropped, since they are those of the wheels for another platform."""
    if not file.is_file() or file.resolve() in outer:
        sys.exit(f"{file} is not there, or includes itself; correct the `-r` that names it")
    text = re.sub(r"\\\n|--hash=\S+|(?:^|\s)#.*", " ", _read(file))
    requirements = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if inner := re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", line):
            requirements += _read_requirements(file.parent / inner[1], (*outer, file.resolve()))
        # The project itself is taken from its source.
        elif not re.fullmatch(r"(-e\s*)?\./?", line):
            requirements.append(_checked(line, file))
    return requirements


def _checked(line: str, file: Path) -> str:
    """uv would run the build script of a folder that is given as editable, so only known forms are passed on."""
    if found := re.fullmatch(r"(-f|--find-links)[ =]+(\S.*)", line):
        return f"--find-links {found[2] if '://' in found[2] else (file.parent / found[2]).resolve().as_uri()}"
    if INDEX_OPTION.fullmatch(line):
        return line
    if re.fullmatch(r"[^-\s][^@\r\n]*\.whl", line):
        return line if "://" in line else (file.parent / line).resolve().as_uri()
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        requirement = None
    if not requirement or not line.isprintable() or (requirement.url and ".whl" not in requirement.url):
        sys.exit(f"{file}: {line!r} names neither a package on an index nor a wheel. {ONLY_WHEELS}")
    return line
