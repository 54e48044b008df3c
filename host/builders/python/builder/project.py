"""Makes a component of a Python file or folder: a server on `mcp` or `fastmcp`, or a tool for toolcell's SDK.

None of the project's own files is in the snapshot, so that serves again after an edit.
"""

import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from . import choice, project_files, site_packages, snapshot
from .componentize import BuildError, componentize
from .examine import examine
from .programs import BUILDER, say
from .project_files import Reached
from .project_settings import Project, package_root, read_project
from .published import FRAMEWORKS
from .snapshot import SITE, Plan, outermost
from .standard_modules import hidden_by, with_common

#: toolcell sends each instance of a tool its entry, and takes none that is much longer than this.
MOST_SENT = 250_000
#: Native packages need the shim, which has an import that a project's own world lacks.
WITH_SHIM = "world with-shim { include tool-server; import toolcell:posix/files@1.0.0; }"


def build(source: Path, cache: Path) -> bytes:
    project = read_project(source)
    files, reached = project_files.collect(project)
    tops = set(map(outermost, reached.imported))
    named = [re.match(r"\s*([\w.-]*)", line)[1].lower() for line in project.dependencies]  # type: ignore[index]
    # The SDK is on no index, and a tool that was ported to it may still list the framework that it no longer imports.
    unused = {"toolcell", *([] if tops.intersection(FRAMEWORKS) else FRAMEWORKS)}
    dependencies = [line for line, name in zip(project.dependencies, named, strict=True) if name not in unused]
    dependencies += [name for name in FRAMEWORKS if name in tops and name not in named]
    say(f"Building {project.entry.name}")
    if "wit_world" in tops and (project.entry.parent / "wit").is_dir():
        return _build_without_sdk(project, dependencies, files, cache)
    if "toolcell" not in tops and tops.intersection(FRAMEWORKS):
        return _build_server(project, dependencies, files, reached, cache)
    return _build_tool(project, dependencies, files, reached, cache)


def _build_server(
    project: Project, dependencies: list[str], files: dict[str, bytes], reached: Reached, cache: Path
) -> bytes:
    imported = reached.imported
    if "mcp.server.fastmcp" in imported and not any(re.search("mcpserver", name, re.IGNORECASE) for name in imported):
        # Many projects set no upper bound, and version 2 no longer has this module.
        dependencies.append("mcp<2")
    made = snapshot.build(choice.choose(dependencies), imported, lambda *_: Plan(imported), cache)
    folder, module = _place_of_entry(project)
    entry = _entry(project, reached)
    if project.function:
        entry["function"] = project.function
    elif "." in module:
        entry["module"] = module
    else:
        entry["script"] = f"{folder}/{project.entry.name}"
    return made.component(
        {"kind": "server"}, {".toolcell/entry": json.dumps(entry).encode()} | _metadata(project) | files
    )


def _build_tool(
    project: Project, dependencies: list[str], files: dict[str, bytes], reached: Reached, cache: Path
) -> bytes:
    folder, module = _place_of_entry(project)
    first = Path(_from_root(project, project.entry.parent), project.entry.name).as_posix()
    is_alone = package_root(project.entry) == project.entry.parent
    if is_alone and (module in {*sys.stdlib_module_names, "toolcell"} or "." in module):
        # Under its own name, a file like `time.py` would take the place of another module.
        module = "toolcell_entry"
        files[Path(folder, f"{module}.py").as_posix()] = files[first]
    plan = Plan(with_common(name for name in reached.imported if outermost(name) != "toolcell"), with_sdk=True)
    made = snapshot.build(choice.choose(dependencies), plan, lambda *_: plan, cache)
    found = examine(made, files, reached)
    say(found.declaration())
    entry = json.dumps(_entry(project, reached) | {"tool": module}).encode()
    code = found.bytecode[first]
    start = {".toolcell/entry": entry + b"\n" + (code if is_alone and len(code) < MOST_SENT else b"")}
    manifest = {"kind": "server", "sdk": {"keep": found.keep}}
    return made.component(manifest, start | _metadata(project) | files | found.cached_bytecode())


def _build_without_sdk(project: Project, dependencies: list[str], files: dict[str, bytes], cache: Path) -> bytes:
    """A project that implements the contract by hand brings its own copy of it, and gets no runtime."""
    with tempfile.TemporaryDirectory() as temporary:
        sources, site = Path(temporary, "sources"), Path(temporary, SITE)
        _write(files, sources)
        site_packages.install(choice.choose(dependencies), cache, site)
        folder, module = _place_of_entry(project)
        wit = shutil.copytree(project.entry.parent / "wit", Path(temporary, "wit"))
        shutil.copytree(BUILDER / "wit/deps/posix", wit / "deps/posix", dirs_exist_ok=True)
        (wit / "with-shim.wit").write_text(WITH_SHIM, encoding="utf-8")
        try:
            return componentize(["-d", wit, "-w", "with-shim"], module, [sources / folder, site], cache)
        except BuildError as error:
            sys.exit(snapshot.CONTROL.sub("\ufffd", str(error)).replace('File "/0/', f'File "{project.root / folder}/'))


def _place_of_entry(project: Project) -> tuple[str, str]:
    """The folder that it is imported from, and its name there."""
    folder = package_root(project.entry)
    inside = (project.entry.parent.resolve() / project.entry.stem).relative_to(folder.resolve())
    return _from_root(project, folder), ".".join(inside.parts)


def _entry(project: Project, reached: Reached) -> dict[str, object]:
    path = list(dict.fromkeys(_from_root(project, it) for it in project.import_folders()))
    return {"command": project.entry.name, "path": path, "hides": hidden_by(reached.own)}


def _from_root(project: Project, folder: Path) -> str:
    return folder.resolve().relative_to(project.root.resolve()).as_posix()


def _metadata(project: Project) -> dict[str, bytes]:
    """Many servers look up their own version."""
    if not project.package:
        return {}
    name, version = project.package
    folder = re.sub(r"\W+", "_", name.lower())
    return {f"{folder}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n".encode()}


def _write(files: dict[str, bytes], into: Path) -> None:
    for path, content in files.items():
        (into / path).parent.mkdir(parents=True, exist_ok=True)
        (into / path).write_bytes(content)
