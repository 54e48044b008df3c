"""Makes a component of a server that is published as a package."""

import configparser
import io
import json
import re
import sys
import zipfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from . import choice, index, snapshot
from .imports import imported_by
from .index import Conflict, Release
from .programs import say
from .site_packages import Installed
from .snapshot import SITE, Plan, outermost

FRAMEWORKS = ["fastmcp", "mcp"]
#: A server fails with one of these when its framework has changed. With any other, it more likely lacks a setting.
API_ERROR = re.compile(r"\b(Attribute|Import|ModuleNotFound|Type)Error: (?![^|]*NoneType)")


def build(source: str, further: list[str], attempt: int, failure: str, cache: Path) -> bytes:
    """After a `failure` to start, an `attempt` takes an older framework. It gives nothing if there is none to try."""
    text, _, command = source.partition("#")
    try:
        wanted, *others = map(Requirement, [text, *further])
        # On its own, the resolver would fall back to an old release whose dependencies happen to have wheels.
        release = index.resolve([text], ["--no-deps"]).releases[canonicalize_name(wanted.name)]
    except (Conflict, InvalidRequirement) as error:
        sys.exit(f"{error}\nthere is no wheel of {text}; check its name and its version. {choice.ONLY_WHEELS}")
    requirements = [f"{release.name}[{','.join(sorted(wanted.extras))}]=={release.version}", *further]
    # An override also drops the extras that others ask for, and FastMCP needs this one.
    named = [it for it in others if canonicalize_name(it.name) in choice.MAY_BE_OVERRULED]
    overrides = [f"{it.name}{'[email]' * (it.name == 'pydantic')}{it.specifier}" for it in named]
    if attempt:
        older = _older_frameworks(requirements, overrides, release, failure)[attempt - 1 :]
        if not older:
            return b""
        say(f"It does not start, so it is built with {' and '.join(older[0]) or 'the newest framework'}")
        requirements += older[0]

    def plan_for(installed: Installed, app: Path) -> Plan:
        paths = [
            path for path in installed.files[release.name] if path.endswith(".py") and (app / SITE / path).is_file()
        ]
        paths = [path for path in paths if ".." not in path and outermost(path) not in ("test", "tests")]
        imports = imported_by((app / SITE / path).read_bytes() for path in paths)
        return Plan(imports, sorted(set(map(outermost, paths))), [f"{SITE}/{path}" for path in paths])

    try:
        made = snapshot.build(choice.choose(requirements, overrides), release.name, plan_for, cache)
    except SystemExit as failed:
        if not attempt:
            raise
        # The build before this one may only lack a setting.
        say(str(failed))
        return b""
    package = {"name": release.name, "version": release.version, "integrity": f"sha256:{release.hashes()[0]}"}
    entry = _entry(release.name, command, zipfile.ZipFile(io.BytesIO(made.files)))
    return made.component({"kind": "server", "package": package}, {".toolcell/entry": json.dumps(entry).encode()})


def _entry(package: str, command: str, files: zipfile.ZipFile) -> dict[str, object]:
    scripts = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
    scripts.optionxform = str  # type: ignore[assignment, method-assign]
    found = (
        re.fullmatch(rf"{SITE}/([^-/]+)-[^/]*\.dist-info/(RECORD|entry_points\.txt)", name) for name in files.namelist()
    )
    metadata = {
        it[2]: files.read(it[0]).decode(errors="replace") for it in found if it and canonicalize_name(it[1]) == package
    }
    scripts.read_string(metadata.get("entry_points.txt", ""))
    commands = dict(scripts["console_scripts"]) if scripts.has_section("console_scripts") else {}
    # Some servers are started with `python -m`.
    modules = re.findall(r"(?m)^(\w+)/__main__\.py,", metadata.get("RECORD", ""))
    if not commands and len(modules) == 1:
        return {"command": package, "module": modules[0], "path": []}
    command = command or choose_command(package, commands, f"add `#COMMAND` to pypi:{package}")
    if command not in commands:
        sys.exit(f"{package} has no command `{command}`; it has {', '.join(map(repr, commands)) or 'none'}")
    return {"command": command, "function": commands[command], "path": []}


def choose_command(package: str, commands: dict[str, str], remedy: str) -> str:
    named = [name for name in commands if canonicalize_name(name) == package]
    for candidates in (named, list(commands), [name for name in commands if "mcp" in name]):
        if len({commands[name] for name in candidates}) == 1:
            return candidates[0]
    if not commands:
        sys.exit(f"{package} has no command, so it is no server that `uvx` could start; check its name")
    sys.exit(f"{package} has the commands {', '.join(map(repr, commands))}; to name the server, {remedy}")


def _older_frameworks(requirements: list[str], overrides: list[str], release: Release, failure: str) -> list[list[str]]:
    """First the newest version that is compatible with that of the release's date, and then that very version."""
    date = release.date()
    if date is None:
        return []
    try:
        now = index.resolve(requirements, overrides=overrides).releases
        until_then = [f"--exclude-newer-package={name}={date.isoformat()}" for name in FRAMEWORKS]
        then = index.resolve(requirements, until_then, overrides=overrides).releases
    except Conflict:
        return []
    changed = {
        name: (Version(then[name].version), Version(now[name].version))
        for name in FRAMEWORKS
        if name in then and name in now
    }
    compatible = [f"{name}<{old.major + 1}" for name, (old, new) in changed.items() if old.major != new.major]
    exact = [f"{name}=={old}" for name, (old, new) in changed.items() if old != new and API_ERROR.search(failure)]
    # An old framework may in turn fail on a new pydantic. The build before it is then the better one to keep.
    return [*([compatible] if compatible else []), *([exact, compatible] if exact else [])]
