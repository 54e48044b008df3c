"""What stands for a module that cannot work. It can be imported from and derived from, and any use of it raises."""

from abc import ABCMeta
from types import ModuleType
from typing import Any, NoReturn


class Unavailable(NotImplementedError):
    """Something was used that cannot work in a cell."""

    def __init__(self, what: str, package: str) -> None:
        lacks = (
            "a part of Python that a cell lacks"
            if package == "python"
            else f"native code of {package} that cannot run in a cell"
        )
        super().__init__(f"`{what}` needs {lacks}")
        self.package = package


class _Placeholder(ABCMeta):
    """A placeholder is a class, as code that is only imported uses classes: as bases, in annotations and after `except`."""

    _missing_package: str

    def __getattr__(cls, name: str) -> Any:
        return _member(cls, f"{cls.__module__}.{cls.__qualname__}", name, cls._missing_package)

    def __getitem__(cls, _: object) -> type:
        return cls

    def __call__(cls, *_: object, **__: object) -> NoReturn:
        raise Unavailable(f"{cls.__module__}.{cls.__qualname__}", cls._missing_package)

    __bool__ = __contains__ = __iter__ = __len__ = __index__ = __float__ = __neg__ = __call__
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __call__
    __mod__ = __rmod__ = __floordiv__ = __rfloordiv__ = __and__ = __rand__ = __call__
    __lt__ = __le__ = __gt__ = __ge__ = __call__


def _member(owner: object, path: str, name: str, package: str) -> type:
    # Python, and libraries such as pydantic, probe any object for names like these.
    if name.startswith("__") or (name.startswith("_") and name.islower() and isinstance(owner, type)):
        raise AttributeError(name)
    member = _Placeholder(name, (Exception,), {"__module__": path, "_missing_package": package})
    setattr(owner, name, member)
    return member


def turn_into_placeholder(module: ModuleType, package: str) -> None:
    names = vars(module)
    for name in [name for name in names if name not in ("__name__", "__spec__", "__loader__", "__package__")]:
        del names[name]
    names.update(__path__=[], __missing_package__=package)
    names["__getattr__"] = lambda name: _member(module, module.__name__, name, package)


def missing_package_of(module: ModuleType | None) -> str | None:
    return vars(module).get("__missing_package__") if isinstance(module, ModuleType) else None
