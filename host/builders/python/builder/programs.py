"""Runs the programs that a build needs, and ends the build when one fails."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

#: The folder with build.py.
BUILDER = Path(__file__).parent.parent

Words = list[Any]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def tool(name: str) -> Path:
    """One of those in build-tools.txt."""
    return Path(sys.executable).parent / name


def attempt(command: Words, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False, **options)


def run(command: Words, why: str, **options: Any) -> str:
    """Gives its stdout. If it fails, the user gets its stderr and then `why`."""
    done = attempt(command, **options)
    if done.returncode:
        sys.exit(f"{done.stderr[-4000:].strip()}\n{why}")
    return done.stdout


def rewrite_module(change: str, module: Path, output: Path) -> str | None:
    """Has toolcell rewrite a native module. Gives the reason if that cannot be done."""
    done = attempt([os.environ["TOOLCELL_PROGRAM"], "side-module", change, module, output])
    return done.stderr.strip().removeprefix("error: ") if done.returncode else None
