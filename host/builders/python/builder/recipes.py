"""Builds a package's native modules from its maker's sources, as a file in recipes/ says. No script of theirs runs."""

import re
import shutil
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from . import compiler
from .cache import digest, made
from .downloads import unpack_sources
from .programs import BUILDER, Words, say

RECIPES = BUILDER / "recipes"
LICENCES = ("COPYING*", "Copyright", "LICENSE*", "README.ijg", "docs/FTL.TXT")
SETJMP_FLAGS = ["-mexception-handling", "-mllvm", "-wasm-enable-sjlj", "-mllvm", "-wasm-use-legacy-eh=false"]


@dataclass
class Recipe:
    """docs/servers.md describes the members."""

    name: str
    version: str
    sha256: str
    #: The address of a package comes from the index, and may be a mirror's. The hash says what is built.
    url: str = field(default="", repr=False)
    libraries: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    modules: dict[str, list[str]] = field(default_factory=dict)
    exclude: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    define: list[str] = field(default_factory=list)
    setjmp: bool = False
    write: dict[str, str] = field(default_factory=dict)
    configure: dict[str, dict[str, str | int]] = field(default_factory=dict)


def read(name: str) -> Recipe:
    return Recipe(name, **tomllib.loads((RECIPES / f"{name}.toml").read_text(encoding="utf-8")))


def for_packages() -> dict[str, Recipe]:
    recipes = (read(file.stem) for file in sorted(RECIPES.glob("*.toml")))
    return {recipe.name: recipe for recipe in recipes if recipe.modules}


def build(recipe: Recipe, cache: Path) -> Path:
    """Gives a folder to lay over the package's files. It has the modules, and the licences of their libraries."""

    def make(folder: Path) -> None:
        say(f"Building {recipe.name} {recipe.version} from its sources. This is done once, and may take two minutes.")
        with tempfile.TemporaryDirectory() as work:
            _build(recipe, libraries, cache, Path(work), folder)

    libraries = [read(name) for name in recipe.libraries]
    inputs = digest(recipe, libraries, Path(__file__), Path(compiler.__file__), BUILDER / "shim" / "setjmp.c")
    return made(cache / "native" / f"{recipe.name}-{recipe.version}-{inputs}", make)


def _build(recipe: Recipe, libraries: list[Recipe], cache: Path, work: Path, into: Path) -> None:
    headers: Words = []
    shared_flags = ["-w", *(SETJMP_FLAGS if recipe.setjmp else [])]
    linked = compiler.compile_c([BUILDER / "shim" / "setjmp.c"] if recipe.setjmp else [], shared_flags, cache, work)

    def compile_files(of: Recipe, patterns: list[str], flags: Words, name: str) -> list[Path]:
        root = work / of.name
        sources = {file for pattern in patterns for file in root.glob(pattern)}
        sources -= {file for pattern in of.exclude for file in root.glob(pattern)}
        defines = [f"-D{it.replace('{version}', of.version)}" for it in of.define]
        return compiler.compile_c(sources, [*shared_flags, *headers, *defines, *flags], cache, work / "objects" / name)

    for it in [*libraries, recipe]:
        _prepare_sources(it, cache, work / it.name)
        # Several libraries have a `config.h`, and each must find its own first.
        headers[:0] = [f"-I{work / it.name / folder}" for folder in it.include]
        if it is not recipe:
            linked.append(work / f"{it.name}.a")
            compiler.run_zig(["ar", "rcs", linked[-1], *compile_files(it, it.sources, [], it.name)], cache)
            notices = into / f"{recipe.name}.licenses" / it.name
            notices.mkdir(parents=True)
            for file in (file for pattern in LICENCES for file in (work / it.name).glob(pattern)):
                shutil.copy(file, notices)
    for module, patterns in recipe.modules.items():
        objects = compile_files(recipe, patterns, compiler.python_headers(cache), module)
        output = into / (module.replace(".", "/") + compiler.MODULE_SUFFIX)
        compiler.link(module, ["-Bsymbolic", *objects, *linked], cache, output)


def _prepare_sources(recipe: Recipe, cache: Path, root: Path) -> None:
    unpack_sources(recipe.url, recipe.sha256, cache, root)
    for name, text in recipe.write.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    for name, values in recipe.configure.items():
        (root / name).write_text(
            _configured((root / f"{name}.in").read_text(encoding="utf-8"), values), encoding="utf-8"
        )


def _configured(template: str, values: dict[str, str | int]) -> str:
    """Fills in a template of Autoconf's or CMake's. A name without a value is 0, or is not defined."""
    text = re.sub(r"#cmakedefine (\w+).*", lambda found: f"#define {found[1]} 1" * (found[1] in values), template)
    return re.sub(r"@(\w+)@", lambda found: str(values.get(found[1], 0)), text)
