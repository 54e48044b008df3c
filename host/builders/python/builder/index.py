"""Asks the package index, through uv and pip. Both take only wheels, so neither runs any code of a package."""

import functools
import json
import os
import re
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from .cache import digest
from .programs import Words, attempt, run, tool

#: Packages are chosen as for Linux, which is what their authors have tested. Only their Python files are used.
PLATFORM = ["--python-platform=x86_64-manylinux_2_39", "--only-binary=:all:"]
#: The guest's version comes first. A package that is pinned to an old release may have no wheel for that one.
PYTHONS = ["3.14", "3.13", "3.12"]
EMSCRIPTEN_TAG = "pyemscripten_2026_0_wasm32"
FOR_EMSCRIPTEN = [f"--platform={EMSCRIPTEN_TAG}", "--python-version=3.14", "--only-binary=:all:"]


class Conflict(Exception):
    """No set of wheels meets the requirements. It has uv's explanation."""


@dataclass
class Release:
    """One entry of a pylock.toml."""

    name: str
    version: str
    wheels: list[dict[str, Any]]
    sdist: dict[str, Any] | None

    def has_wheel(self, ending: str) -> bool:
        return any((it.get("url") or it["path"]).endswith(f"{ending}.whl") for it in self.wheels)

    def hashes(self) -> list[str]:
        """A local wheel may come without one, and may be built again under the same name."""
        return [
            it.get("hashes", {}).get("sha256") or digest(Path(it["path"]) if "path" in it else it) for it in self.wheels
        ]

    def date(self) -> datetime | None:
        return max((it["upload-time"] for it in self.wheels if "upload-time" in it), default=None)


@dataclass
class Resolution:
    python: str
    #: The text of the pylock.toml.
    lock: str
    releases: dict[str, Release]


def resolve(requirements: Iterable[str], options: Words | None = None, **limits: Iterable[str]) -> Resolution:
    """`limits` may have `constraints` and `overrides`."""
    conflicts = []
    for python in PYTHONS:
        try:
            return _lock(requirements, limits, python, [*PLATFORM, *(options or [])])
        except Conflict as conflict:
            conflicts.append(conflict)
    raise conflicts[0]


def all_files(releases: list[Release], python: str) -> dict[str, Release]:
    """Those of the releases that the user's own index has, each with its wheels for every platform."""
    pins = [f"{it.name}=={it.version}" for it in releases]
    try:
        return _lock(pins, {}, python, ["--universal", "--no-deps", "--only-binary=:all:"]).releases if pins else {}
    except Conflict:
        singly = (all_files([it], python) for it in releases if len(releases) > 1)
        return {name: release for found in singly for name, release in found.items()}


def source_archive(release: Release, python: str) -> tuple[str, str]:
    """Its URL and its hash. The release has a wheel, from which uv reads all that it needs, so nothing is built."""
    sdist = (
        _lock([f"{release.name}=={release.version}"], {}, python, [PLATFORM[0], "--no-deps"])
        .releases[release.name]
        .sdist
    )
    if not sdist or "sha256" not in sdist.get("hashes", {}):
        sys.exit(f"the index has no sources of {release.name} {release.version} with a hash; use one that has")
    return sdist["url"], sdist["hashes"]["sha256"]


def install(resolution: Resolution, into: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # uv would hold these against the Python that runs the build. They have been met for the guest's already.
        lock = re.sub(r"(?m)^(requires-python|marker) = .*", "", resolution.lock)
        # A local wheel's path is written from the working folder, and would be read from this one.
        lock = re.sub(
            r'\bpath = ("[^"]*")', lambda it: f"path = {json.dumps(os.path.abspath(json.loads(it[1])))}", lock
        )
        Path(folder, "pylock.toml").write_text(lock, encoding="utf-8")
        # The guest can write to these files during the build, so they must not be links into uv's cache.
        options = ["--link-mode=copy", "--preview-features=pylock", "--target", into, "-r", Path(folder, "pylock.toml")]
        command = [*_uv("install", folder, resolution.python), *PLATFORM, *options]
        run(command, "the packages cannot be installed, for the reason above", env=_environment())


def versions(name: str) -> list[str]:
    """The newest comes first."""
    listed = attempt([*_pip(), "index", "versions", "--pre", "--ignore-requires-python", name], env=_environment())
    if listed.returncode:
        sys.exit(f"{listed.stderr.strip()}\nthe index lists no version of {name}")
    return [it for line in re.findall(r"Available versions: (.*)", listed.stdout) for it in line.split(", ")]


def versions_for_emscripten(name: str) -> list[str]:
    """The newest comes first. `pip index` would count source packages too, so this asks for a version that none has."""
    said = attempt([*_pip(), "download", "--no-deps", "--pre", *FOR_EMSCRIPTEN, f"{name}<0.dev0"], env=_environment())
    return [it for line in re.findall(r"from versions: (\d.*)\)", said.stderr) for it in line.split(", ")][::-1]


def download_for_emscripten(release: Release, into: Path) -> Path:
    command = [*_pip(), "download", "--no-deps", *FOR_EMSCRIPTEN, "--dest", into, f"{release.name}=={release.version}"]
    run(command, f"the wheel of {release.name} cannot be fetched, for the reason above", env=_environment())
    return next(into.glob("*.whl"))


def _lock(requirements: Iterable[str], limits: dict[str, Iterable[str]], python: str, options: Words) -> Resolution:
    with tempfile.TemporaryDirectory() as folder:
        command = [*_uv("compile", folder, python), "--no-header", "--format=pylock.toml", *options]
        for kind, lines in {"requirements": requirements, **limits}.items():
            if text := "\n".join(lines):
                Path(folder, f"{kind}.txt").write_text(text, encoding="utf-8")
                command += [*([] if kind == "requirements" else [f"--{kind}"]), Path(folder, f"{kind}.txt")]
        done = attempt(command, env=_environment())
    if done.returncode and "No solution found" not in done.stderr:
        sys.exit(f"{done.stderr.strip()}\nthe packages cannot be looked up, for the reason above")
    if done.returncode:
        raise Conflict(done.stderr.strip())
    releases = {}
    for entry in tomllib.loads(done.stdout).get("packages", []):
        wheels = entry.get("wheels") or [entry.get("archive", {"path": ""})]
        releases[entry["name"]] = Release(entry["name"], entry.get("version", ""), wheels, entry.get("sdist"))
    return Resolution(python, done.stdout, releases)


def _uv(command: str, folder: str, python: str) -> Words:
    """With an empty folder as its project, uv reads the user's settings and none that came with the code."""
    return [
        tool("uv"),
        "pip",
        command,
        "--color=never",
        "--project",
        folder,
        "--python",
        sys.executable,
        f"--python-version={python}",
    ]


def _pip() -> Words:
    return [sys.executable, "-I", "-m", "pip", "--disable-pip-version-check"]


@functools.cache
def _environment() -> dict[str, str]:
    """Gives both tools the index that the user has set for either, and the system's certificates."""
    named = (os.environ.get(name) for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    index = next(filter(None, named), None) or attempt([*_pip(), "config", "get", "global.index-url"]).stdout.strip()
    return (
        {"UV_SYSTEM_CERTS": "1"}
        | dict(os.environ)
        | ({"UV_DEFAULT_INDEX": index, "PIP_INDEX_URL": index} if index else {})
    )
