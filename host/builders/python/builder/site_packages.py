"""Installs the chosen packages, with native modules for the guest in place of those for Linux."""

import csv
import dataclasses
import re
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name

from . import index, pydantic_core, recipes
from .cache import digest, made
from .choice import FROM_EMSCRIPTEN
from .compiler import MODULE_SUFFIX, CompileError
from .index import Release, Resolution
from .programs import rewrite_module, say

NATIVE_MODULE = re.compile(r"([\w/]+)\.(?:[\w-]+\.)?so")
#: No program reads these as it runs.
LEFT_OUT = re.compile(r".*\.(so(\.[.\w]*)?|a|c|cpp|h|pxd|pxi|pyc|pyi|pyx)|bin/.*|.+/tests/.*", re.IGNORECASE)


@dataclass
class Installed:
    #: The paths of each package's files, by the package's name.
    files: dict[str, list[str]] = field(default_factory=dict)
    #: The package of each native module that cannot run.
    missing: dict[str, str] = field(default_factory=dict)


def install(resolution: Resolution, cache: Path, site: Path) -> Installed:
    index.install(resolution, site)
    installed = Installed()
    for record in sorted(site.glob("*.dist-info/RECORD")):
        rows = csv.reader(record.read_text(encoding="utf-8").splitlines())
        installed.files[canonicalize_name(record.parent.name.partition("-")[0])] = [row[0] for row in rows if row]
    _remove_left_out(site)
    native = [it for it in resolution.releases.values() if not it.has_wheel("-none-any")]
    for name, release in index.all_files(native, resolution.python).items():
        try:
            with tempfile.TemporaryDirectory() as work:
                if folder := _native_parts(release, resolution.python, cache, Path(work)):
                    shutil.copytree(folder, site, dirs_exist_ok=True)
        except CompileError as error:
            if name in FROM_EMSCRIPTEN:
                sys.exit(f"{error}\n{name} {release.version} cannot be made to run in a cell; allow a newer version")
            say(f"{error}\n{name} {release.version} cannot be made to run in a cell, so it fails when it is used")
    for name, paths in installed.files.items():
        for found in filter(None, map(NATIVE_MODULE.fullmatch, paths)):
            if not any((site / f"{found[1]}{ending}").exists() for ending in (MODULE_SUFFIX, ".py")):
                installed.missing[found[1].replace("/", ".")] = name
    return installed


def _remove_left_out(folder: Path) -> None:
    for file in folder.rglob("*"):
        if file.is_file() and LEFT_OUT.fullmatch(file.relative_to(folder).as_posix()):
            file.unlink()


def _native_parts(release: Release, python: str, cache: Path, work: Path) -> Path | None:
    """Gives a folder to lay over the package's files."""
    if recipe := recipes.for_packages().get(release.name):
        url, sha256 = index.source_archive(release, python)
        if release.version != recipe.version:
            recipe = dataclasses.replace(recipe, version=release.version, sha256=sha256)
        return recipes.build(dataclasses.replace(recipe, url=url), cache)
    if release.has_wheel(f"-{index.EMSCRIPTEN_TAG}"):
        return _converted(release, work, cache)
    return pydantic_core.build(release, python, cache) if release.name == "pydantic-core" else None


def _converted(release: Release, work: Path, cache: Path) -> Path:
    """The whole wheel is taken, as its Python files may describe the platform that it was built for."""

    def fetch(folder: Path) -> None:
        with zipfile.ZipFile(index.download_for_emscripten(release, work)) as wheel:
            wheel.extractall(folder)

    def convert(folder: Path) -> None:
        shutil.copytree(unpacked, folder, dirs_exist_ok=True)
        _remove_left_out(folder)
        for module in sorted(unpacked.rglob("*.so")):
            found = NATIVE_MODULE.fullmatch(module.relative_to(unpacked).as_posix())
            if found and (why := rewrite_module("from-emscripten", module, folder / f"{found[1]}{MODULE_SUFFIX}")):
                raise CompileError(f"{module.name}: {why}")

    unpacked = made(cache / "wheels" / f"{release.name}-{release.version}-{digest(release.hashes())}", fetch)
    return made(work / "converted", convert)
