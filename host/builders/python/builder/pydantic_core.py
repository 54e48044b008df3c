"""Builds a version of pydantic-core that is older than its first wheel for Emscripten."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from . import compiler, index
from .cache import digest, made
from .downloads import unpack_sources
from .index import Release
from .programs import attempt, run, say

#: This is that of pydantic 2.12. An older one misreads the interpreter's structs and annotations.
OLDEST = Version("2.41")
#: The standard library of `wasm32-wasip1` cannot go into a shared module.
TARGET = "wasm32-wasip2"
#: The PyO3 of these versions converts paths with a part of that library which is not yet stable.
ALLOW_UNSTABLE = '-Zcrate-attr=cfg_attr(target_os="wasi",feature(wasip2))'
UNSTABLE = ["-Zprofile-rustflags", f"--config=profile.release.package.pyo3.rustflags=['{ALLOW_UNSTABLE}']"]
MODULE = "pydantic_core._pydantic_core"
PYO3_CONFIG = (
    "implementation=CPython\nversion=3.14\nshared=true\npointer_width=32\nsuppress_build_script_link_lines=true\n"
)
SETTINGS = {
    "RUSTC_BOOTSTRAP": "1",
    "CARGO_PROFILE_RELEASE_LTO": "off",
    "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "4",
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "2",
    "CARGO_ENCODED_RUSTFLAGS": "-Crelocation-model=pic",
}


def build(release: Release, python: str, cache: Path) -> Path:
    def make(folder: Path) -> None:
        _check_for_rust(release, cache)
        say(f"Building pydantic-core {release.version} with Rust. This is done once, and takes about three minutes.")
        with tempfile.TemporaryDirectory() as temporary:
            work = Path(temporary)
            unpack_sources(url, sha256, cache, work)
            (work / "pyo3.txt").write_text(PYO3_CONFIG, encoding="utf-8")
            places = {"PYO3_CONFIG_FILE": str(work / "pyo3.txt"), "CARGO_TARGET_DIR": str(work / "target")}
            command = [
                "cargo",
                "rustc",
                "--quiet",
                "--locked",
                "--release",
                "--lib",
                "--crate-type=staticlib",
                "--target",
                TARGET,
            ]
            why = f"pydantic-core {release.version} cannot be built; allow a newer version"
            # Cargo obeys the settings in its working folder and above, so that is not the folder of a stranger's project.
            run(
                [*command, *UNSTABLE, "--manifest-path", work / "Cargo.toml"],
                why,
                cwd=cache,
                env=os.environ | SETTINGS | places,
            )
            output = folder / (MODULE.replace(".", "/") + compiler.MODULE_SUFFIX)
            compiler.link(MODULE, list((work / "target" / TARGET / "release").glob("*.a")), cache, output)

    if Version(release.version) < OLDEST:
        sys.exit(
            f"pydantic-core {release.version} is too old for Python 3.14, which a cell has. Allow pydantic 2.12 or later, "
            "or with `add` overrule the pin: --with pydantic"
        )
    url, sha256 = index.source_archive(release, python)
    return made(cache / "native" / f"pydantic-core-{release.version}-{digest(sha256, Path(__file__))}", make)


def _check_for_rust(release: Release, cache: Path) -> None:
    asked = ["rustc", "--print=target-libdir", "--target", TARGET]
    if not (shutil.which("cargo") and Path(attempt(asked, cwd=cache).stdout.strip() or "none").is_dir()):
        sys.exit(
            f"pydantic-core {release.version} has no wheel that a cell can run, so it must be built. Install Rust and run "
            f"`rustup target add {TARGET}`, or with `add` overrule the pin (--with pydantic). These have such a wheel: "
            f"{', '.join(index.versions_for_emscripten(release.name))}"
        )
