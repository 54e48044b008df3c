"""What one outermost module has seen of its surroundings while it was imported."""

import os
from dataclasses import dataclass, field
from types import ModuleType


@dataclass
class Package:
    modules: dict[str, ModuleType] = field(default_factory=dict)
    #: The packages that it has imported.
    needs: set[str] = field(default_factory=set)
    variables: dict[str, str | None] = field(default_factory=dict)
    #: It has looked for any variable that begins with one of these, in lower case, and has found none.
    prefixes: set[str] = field(default_factory=set)
    #: Whether each of these was there. All are outside the component's own files.
    paths: dict[str, bool] = field(default_factory=dict)
    working_folder: str | None = None
    #: Where it has done something that cannot be checked later, such as reading the clock.
    spoilt_by: str | None = None

    def would_see_the_same(self) -> bool:
        prefixes = tuple(self.prefixes)
        return (
            not self.spoilt_by
            and all(os.environ.get(name) == value for name, value in self.variables.items())
            and not any(name.lower().startswith(prefixes) for name in os.environ.keys() - self.variables.keys())
            and self.working_folder in (None, os.getcwd())
            and all(os.path.exists(path) == was_there for path, was_there in self.paths.items())
        )
