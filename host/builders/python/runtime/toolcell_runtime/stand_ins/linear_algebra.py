"""Has numpy raise its `LinAlgError`.

Its native code reports a singular matrix by filling the result with NaN and setting the processor's flag for an
invalid operation. WebAssembly has no such flag, so the NaN is looked for instead.
"""

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ..import_hook import after_import

_INVALID = 8
#: These pass on a NaN that they are given, and do not fail on it.
_PASS_NAN_ON = ("cholesky", "inv", "qr", "solve")


def _checked(routine: Any) -> Callable[..., Any]:
    def call(*inputs: Any, **options: Any) -> Any:
        numpy, result = sys.modules["numpy"], routine(*inputs, **options)
        # A later output may hold NaN by design, as the residuals of `lstsq` do.
        first = result[0] if isinstance(result, tuple) else result
        if numpy.geterr()["invalid"] == "call" and numpy.isnan(first).any():
            passes_on = routine.__name__.startswith(_PASS_NAN_ON)
            if not passes_on or all(numpy.isfinite(it).all() for it in inputs):
                numpy.geterrcall()("invalid value", _INVALID)
        return result

    return call


def _patch(linalg: Any) -> None:
    routines = vars(linalg._umath_linalg).items()
    linalg._umath_linalg = SimpleNamespace(**{name: _checked(it) if callable(it) else it for name, it in routines})


def install() -> None:
    after_import("numpy.linalg._linalg", _patch)
