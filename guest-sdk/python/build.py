"""Makes a component of a Python file or project. `toolcell build` runs this, beside componentize-py.

Usage: build.py SOURCE OUTPUT CACHE
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

SDK = Path(__file__).parent
COMPONENTIZE = Path(sys.executable).parent / "componentize-py"
ENTRIES = ["server.py", "main.py", "app.py", "tool.py"]
# `zoneinfo` reads this package where the system has no time zones.
TZDATA = "tzdata==2026.6"
MARK = "--- toolcell ---"
SCRIPT_BLOCK = re.compile(r"^# /// script\s*?\n((?:#.*\n)*?)# ///\s*$", re.MULTILINE)
# The guest's Python may be newer than this one, so its files are searched and not parsed.
IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b|import[ \t]+([\w., \t]+))", re.MULTILINE)
EARLY_VARIABLE = re.compile(r"^\w.*\b(?:getenv\(|environ[.\[])")
BINDING_NAMES = ["toolcell:mcp/types@1.1.0=mcp_types", "wasi:http/types@0.2.0=http_types"]
APP = """\
from toolcell._guest.exports import About, Completion, Prompts, ResourceLists, Resources, Tools
from toolcell._guest.start import start

start({entry!r}, {imported!r}, {native!r})
"""


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def parse(toml: str, where: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(toml)
    except tomllib.TOMLDecodeError as error:
        sys.exit(f"{where}: its settings are not valid TOML: {error}")


def script_dependencies(file: Path) -> list[str]:
    block = "".join(SCRIPT_BLOCK.findall(read(file)))
    return list(parse(re.sub(r"(?m)^# ?", "", block), file).get("dependencies", []))


def read_requirements(file: Path) -> list[str]:
    """One on each line. Hashes are dropped, since pip wants them for every package or for none."""
    text = re.sub(r"\\\n|--hash=\S+|(?:^|\s)#.*", " ", read(file))
    requirements = []
    for line in filter(None, map(str.strip, text.splitlines())):
        requirements += read_requirements(file.parent / line[3:].strip()) if line.startswith("-r ") else [line]
    return requirements


def find_project(folder: Path) -> tuple[Path, list[str]]:
    """Gives its first file and its dependencies."""
    manifest, requirements = folder / "pyproject.toml", folder / "requirements.txt"
    settings = parse(read(manifest), manifest) if manifest.exists() else {}
    named = settings.get("tool", {}).get("toolcell", {}).get("entry")
    for entry in (folder / name for name in ([named] if named else ENTRIES)):
        if entry.is_file():
            lines = read_requirements(requirements) if requirements.exists() else []
            return entry, [*settings.get("project", {}).get("dependencies", []), *lines, *script_dependencies(entry)]
    sys.exit(f"{folder} has no {named or ', '.join(ENTRIES)}; name its first file as `entry` under [tool.toolcell]")


def install(dependencies: list[str], cache: Path) -> Path:
    """Installs into a folder that is kept for the next build with the same dependencies."""
    wanted = sorted({line for line in dependencies if not re.match(r"\s*(toolcell|fastmcp|mcp)\b(?![-_.])", line)})
    requirements = "\n".join(wanted if any(line.startswith("tzdata") for line in wanted) else [*wanted, TZDATA])
    folder = cache / hashlib.sha256(requirements.encode()).hexdigest()[:16]
    if folder.exists():
        return folder
    print("Fetching", ", ".join(requirements.split("\n")), file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as temporary:
        listed, target = Path(temporary, "requirements.txt"), Path(temporary, "packages")
        listed.write_text(requirements, encoding="utf-8")
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install", "--no-compile"]
        uv = ["uv", "pip", "install", "--python", sys.executable]
        has_uv = shutil.which("uv")
        command: list[str | Path] = [*(uv if has_uv else pip), "-q", "--target", target, "-r", listed]
        # Only pure wheels fit a platform that no package is built for. Failing that, this machine's wheels do, without
        # their native parts, and then a package that needs those can be refused by name.
        pure = ["--only-binary=:all:", *(["--python-platform=wasm32-pyodide2024"] if has_uv else ["--platform=any"])]
        is_pure = subprocess.run([*command, *pure], check=False, capture_output=True).returncode == 0
        if not is_pure and subprocess.run(command, check=False).returncode:
            sys.exit("the dependencies cannot be installed; correct the one that is named above")
        if not folder.exists():
            target.rename(folder)
    return folder


def copy_packages(installed: Path, into: Path) -> dict[str, str]:
    """Leaves out native code, which is optional in many packages. Gives the package of each such module."""
    ignored = shutil.ignore_patterns("*.so", "*.so.*", "*.pyd", "*.dylib", "*.dll", "*.pyi", "*.c", "*.pyx")
    shutil.copytree(installed, into, ignore=ignored)
    native = {}
    for record in installed.glob("*.dist-info/RECORD"):
        for path in re.findall(r"(?m)^([\w/]+)\.(?:[\w-]+\.)?(?:so|pyd),", read(record)):
            native[path.replace("/", ".")] = record.parent.name.partition("-")[0]
    return native


def copy_sources(entry: Path, root: Path, into: Path) -> list[str]:
    """Copies the file and what it imports from beside it, and nothing else. Gives the other modules that they import."""
    imported, outermost = set(), entry.relative_to(root).parts[0]
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    if entry.parent == root:
        shutil.copy(entry, into)
    else:
        shutil.copytree(root / outermost, into / outermost, ignore=ignored)
    pending = list(into.rglob("*.py"))
    while pending:
        for source, plain in IMPORT.findall(read(pending.pop())):
            for name in [source] if source else [part.split()[0] for part in plain.split(",") if part.strip()]:
                top = name.partition(".")[0]
                file, package = root / f"{top}.py", root / top
                if top in ("", "toolcell") or (into / file.name).exists() or (into / top).exists():
                    continue
                if file.is_file():
                    pending.append(Path(shutil.copy(file, into)))
                elif package.is_dir() and any(package.glob("*.py")):
                    shutil.copytree(package, into / top, ignore=ignored)
                    pending.extend((into / top).rglob("*.py"))
                else:
                    imported.add(name)
    return sorted(imported)


def warn_of_early_variables(sources: Path) -> None:
    for file in sources.rglob("*.py"):
        for number, line in enumerate(read(file).splitlines(), 1):
            if EARLY_VARIABLE.match(line):
                place = f"{file.relative_to(sources)}:{number}"
                print(f"warning: {place} runs in the build, with no variables; read it in a function", file=sys.stderr)


def componentize(arguments: list[str | Path], folders: list[Path], shown: Path) -> None:
    # Without an environment of its own, componentize-py would bundle the machine's packages.
    with tempfile.TemporaryDirectory() as empty:
        Path(empty, "lib", "python3", "site-packages").mkdir(parents=True)
        environment = os.environ | {"VIRTUAL_ENV": empty, "RUST_BACKTRACE": "0"}
        paths = [part for folder in folders for part in ("-p", folder)]
        done = subprocess.run(
            [COMPONENTIZE, *arguments, *paths], env=environment, capture_output=True, text=True, check=False
        )
    if done.returncode:
        output = done.stdout + done.stderr
        message = output.split(MARK)[1] if MARK in output else output
        sys.exit(message.replace('File "/0/', f'File "{shown}{os.sep}').strip())


def build(source: Path, output: Path, cache: Path) -> None:
    entry, dependencies = find_project(source) if source.is_dir() else (source, script_dependencies(source))
    with tempfile.TemporaryDirectory() as temporary:
        sources, packages = Path(temporary, "sources"), Path(temporary, "packages")
        sources.mkdir()
        # A file inside a package is imported as a part of it.
        root = entry.parent
        while (root / "__init__.py").exists():
            root = root / ".." if root.name in ("", "..") else root.parent
        entry, root = (entry, root) if root == entry.parent else (entry.resolve(), root.resolve())
        imported = copy_sources(entry, root, sources)
        warn_of_early_variables(sources)
        native = copy_packages(install(dependencies, cache), packages)
        print("Building", entry.name, file=sys.stderr)
        if (entry.parent / "wit").is_dir() and any(name.startswith("wit_world") for name in imported):
            # A project that implements the contract by hand brings its own copy of it.
            world: list[str | Path] = ["-d", entry.parent / "wit", "-w", "tool-server"]
            module = entry.stem
        else:
            shutil.copytree(SDK / "toolcell", packages / "toolcell", ignore=shutil.ignore_patterns("__pycache__"))
            module = "toolcell_app"
            name = ".".join(entry.relative_to(root).with_suffix("").parts)
            if entry.parent == root and (name in {*sys.stdlib_module_names, "toolcell"} or "." in name):
                # Under its own name, a file like `time.py` would never be imported.
                name = "toolcell_entry"
                (sources / entry.name).rename(sources / f"{name}.py")
            app = APP.format(entry=name, imported=imported, native=native)
            (packages / f"{module}.py").write_text(app, encoding="utf-8")
            world = ["-d", SDK / "wit", "-w", "guest"]
            world += [part for name in BINDING_NAMES for part in ("--import-interface-name", name)]
        componentize([*world, "componentize", module, "-o", output], [sources, packages], root)


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
