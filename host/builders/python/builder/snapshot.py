"""Makes the part of a component that depends on its packages: the code, with their imports done, and their files."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from . import archive, site_packages, wasm
from .cache import digest, keep_latest, made
from .componentize import BuildError, componentize
from .index import Resolution
from .programs import BUILDER, say
from .site_packages import Installed

SECTION = "toolcell:files"
SITE = "site-packages"
#: Each takes about 100 MB.
KEPT_SNAPSHOTS = 8
WORLD = ["-d", BUILDER / "wit", "-w", "server", "--import-interface-name=wasi:http/types@0.2.0=http_types"]
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass
class Plan:
    """What the guest is to do during the build. runtime/toolcell_runtime/preparation.py reads it."""

    #: The modules to import ahead of time.
    imports: list[str]
    #: The outermost modules that are the program's own, and no dependency's.
    own: list[str] = field(default_factory=list)
    #: The files to compile to bytecode.
    compile: list[str] = field(default_factory=list)
    with_sdk: bool = False
    missing: dict[str, str] = field(default_factory=dict)
    package_of: dict[str, str] = field(default_factory=dict)


@dataclass
class Snapshot:
    code: bytes
    files: bytes
    #: The packages that were imported, and have native code that cannot run.
    unavailable: list[str]

    def component(self, manifest: dict[str, Any], files: dict[str, bytes]) -> bytes:
        notes = [
            f"{name} has native code that cannot run in a cell, so it fails when it is used"
            for name in self.unavailable
        ]
        own = {".toolcell/manifest.json": json.dumps(manifest | {"notes": notes}).encode()}
        return self.code + wasm.custom_section(SECTION, archive.with_files(self.files, own | files))


def build(
    resolution: Resolution,
    inputs: object,
    plan_for: Callable[[Installed, Path], Plan],
    cache: Path,
) -> Snapshot:
    """`plan_for` gets the guest's folder, and may add to it. `inputs` is all else that its result depends on."""

    def make(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            app, boot = Path(temporary, "toolcell", "app"), Path(temporary, "boot")
            installed = site_packages.install(resolution, cache, app / SITE)
            plan = plan_for(installed, app)
            plan.missing = installed.missing
            plan.package_of = {outermost(path): name for name, paths in installed.files.items() for path in paths}
            say("Importing the packages")
            code, report = _run(plan, app, boot, cache)
            (folder / "code.wasm").write_bytes(code)
            (folder / "files.zip").write_bytes(archive.with_files(b"", _without_manifest(archive.read_tree(app))))
            (folder / "unavailable.txt").write_text(
                " ".join(name for name in installed.files if name in report.split())
            )

    releases = [(it.name, it.version, it.hashes()) for it in resolution.releases.values()]
    own = [BUILDER / name for name in ("builder", "recipes", "runtime", "sdk", "shim", "wit")]
    folder = made(cache / "snapshots" / digest(releases, inputs, *own), make)
    keep_latest(folder.parent, KEPT_SNAPSHOTS)
    code, files, unavailable = ((folder / name).read_bytes() for name in ("code.wasm", "files.zip", "unavailable.txt"))
    return Snapshot(code, files, unavailable.decode().split())


def outermost(path: str) -> str:
    """The module at the top of a file's path, or of a module's name."""
    return path.partition("/")[0].partition(".")[0]


def _without_manifest(files: dict[str, bytes]) -> dict[str, bytes]:
    """A package could have written these while it was imported."""
    return {name: content for name, content in files.items() if not re.fullmatch(r"\.toolcell/[^/]*", name)}


def _run(plan: Plan, app: Path, boot: Path, cache: Path) -> tuple[bytes, str]:
    runtime, ignored = app / ".toolcell" / "runtime", shutil.ignore_patterns("__pycache__", "*.pyi")
    shutil.copytree(BUILDER / "runtime", runtime, ignore=ignored)
    if plan.with_sdk:
        shutil.copytree(BUILDER / "sdk", runtime / "toolcell", ignore=ignored)
    for folder in (boot, app.parent / "home"):
        folder.mkdir()
    (runtime / "toolcell_app.py").rename(boot / "toolcell_app.py")
    (boot / "plan.json").write_text(json.dumps(asdict(plan)), encoding="utf-8")

    def report() -> str:
        return archive.read_tree(boot).get("report.txt", b"").decode(errors="replace")

    try:
        return componentize(WORLD, "toolcell_app", [app.parent, boot], cache), report()
    except BuildError as error:
        sys.exit(CONTROL.sub("\ufffd", report() or str(error))[-20_000:].strip())
