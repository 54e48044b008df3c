# /// script
# dependencies = [
#   "faker==38.2.0", "httpx==0.28.1", "jinja2==3.1.6", "openpyxl==3.1.5", "python-dateutil==2.9.0.post0",
#   "requests==2.32.5", "filelock==3.20.0", "pytz==2025.2",
# ]
# ///
"""Runs one program of alike.txt, in a fresh instance or in a process of its own, and gives what it has printed."""

import contextlib
import io
import sys
from typing import TYPE_CHECKING

from toolcell import keep, tool

if TYPE_CHECKING:
    # The build imports ahead of time what a source names, and that must make no difference.
    import dateutil.parser  # noqa: F401
    import faker  # noqa: F401
    import httpx  # noqa: F401
    import openpyxl  # noqa: F401
    import requests  # noqa: F401

keep(False)


@tool
def evaluate(code: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(code, {"__name__": "program"})  # noqa: S102
        except Exception as error:  # noqa: BLE001
            print("raised", type(error).__name__, error)
    return printed.getvalue()


if __name__ == "__main__":
    print(evaluate(sys.argv[1]), end="")
