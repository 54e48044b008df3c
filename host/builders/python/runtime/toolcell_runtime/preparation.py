"""Runs once, while the component is built. Every instance begins with the memory that this leaves."""

import gc
import os
import sys

from . import standard_library
from .layout import APP, HOME, RUNTIME, SITE, STANDARD_LIBRARY

#: The standard library imports these only when it needs them, and each instance would have to compile them.
_LAZY = [
    "_strptime",
    "concurrent.futures.thread",
    "encodings.ascii",
    "encodings.idna",
    "encodings.latin_1",
    "encodings.utf_8_sig",
    "importlib.metadata",
    "importlib.readers",
    "importlib.resources",
    "runpy",
    "ssl",
    "tempfile",
    "zoneinfo",
]


def prepare(boot: str) -> dict[str, type]:
    """Gives the classes that implement the exports. `boot` has the builder's plan, and gets the report."""
    standard_library.move()
    sys.path.append(SITE)
    _install_stand_ins()

    import json
    import traceback

    from . import folder_caches, instance, missing, standard_streams

    with open(f"{boot}/plan.json", encoding="utf-8") as file:
        plan = json.load(file)
    missing.learn_packages(plan["missing"], plan["package_of"], plan["own"])
    with open(f"{boot}/report.txt", "w", encoding="utf-8", errors="replace") as report:
        try:
            with standard_streams.muted():
                exports = _import_program(plan)
        except BaseException:
            report.write(traceback.format_exc())
            raise SystemExit(1) from None
        report.write(" ".join(missing.encountered))
    folder_caches.keep({os.path.dirname(f"{APP}/{path}") for path in plan["compile"]})
    instance.end_build()
    # Bytecode that a guest wrote could outlast an update.
    sys.dont_write_bytecode = True
    # A collection would write to every object, and each page that an instance writes has to be copied.
    gc.collect()
    gc.freeze()
    return exports


def _install_stand_ins() -> None:
    """Each of these comes before the first import of the modules that build on what it replaces."""
    from .threads import primitives

    primitives.install()

    import importlib
    import pkgutil

    from . import import_hook, missing, native_modules
    from .network import sockets

    import_hook.install()
    missing.install()
    native_modules.install()
    sockets.install()

    import wit_world

    from . import event_loop, instance, standard_streams
    from .network import client_errors
    from .stand_ins import (
        appending,
        file_modes,
        hashing,
        linear_algebra,
        null_device,
        sqlite,
        system,
        time_format,
        time_zone,
    )
    from .threads import plain_calls

    for part in (
        system,
        hashing,
        linear_algebra,
        appending,
        null_device,
        file_modes,
        sqlite,
        time_format,
        time_zone,
        plain_calls,
        standard_streams,
        event_loop,
        instance,
        client_errors,
    ):
        part.install()
    # componentize-py looks for these after this module has run, when their folders are no longer on the path.
    bindings = [module.name for module in pkgutil.walk_packages(wit_world.__path__, "wit_world.")]
    for name in [*bindings, *_LAZY]:
        importlib.import_module(name)
    sys.path[:] = [STANDARD_LIBRARY, SITE, RUNTIME]


def _import_program(plan: dict) -> dict[str, type]:  # type: ignore[type-arg]
    import compileall
    import importlib

    from . import server
    from .ahead import importing

    if plan["with_sdk"]:
        importlib.import_module("toolcell._guest.start")
    os.environ.clear()
    os.environ.update(server.default_variables(), HOME=HOME, PWD=APP if plan["with_sdk"] else HOME)
    os.chdir(os.environ["PWD"])
    importing.import_ahead([name for name in plan["imports"] if name.partition(".")[0] not in plan["own"]], plan["own"])
    for path in plan["compile"]:
        compileall.compile_file(f"{APP}/{path}", quiet=2)
    return {"Run": server.Run}
