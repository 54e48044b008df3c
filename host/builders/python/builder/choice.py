"""Chooses the version of each package, so that the native ones among them can be made to run."""

import sys
from collections.abc import Iterable

from . import index, recipes
from .index import Conflict, Resolution

#: These are of no use without their native code, and their makers publish that for Emscripten.
FROM_EMSCRIPTEN = ["numpy", "pydantic-core", "rpds-py"]
#: A server's pin on one of these may be one that no cell can meet, so `--with` overrules it.
MAY_BE_OVERRULED = [*FROM_EMSCRIPTEN, "pydantic"]
#: `zoneinfo` reads this package where the system has no time zones.
ALWAYS = ["tzdata"]
ONLY_WHEELS = (
    "toolcell takes only wheels, so that no code of a package runs outside a cell. If you trust a package that has "
    "none, make one with `pip wheel`, and name its folder in UV_FIND_LINKS."
)


def choose(requirements: list[str], overrides: Iterable[str] = ()) -> Resolution:
    """An override takes the place of whatever the packages themselves require of that package."""
    requirements = [*requirements, *ALWAYS]
    try:
        chosen = index.resolve(requirements, overrides=overrides)
    except Conflict as conflict:
        sys.exit(f"{conflict}\nThese requirements cannot be met; correct the one that is named above. {ONLY_WHEELS}")
    constraints: list[str] = []

    def narrow(name: str, versions: list[str]) -> bool:
        """Moves a package to the newest of these versions that the requirements allow."""
        nonlocal chosen
        allowed = [f"{name}>={versions[-1]},<={versions[0]}"] if versions else []
        while name in chosen.releases and chosen.releases[name].version not in versions:
            if not versions:
                return False
            allowed.append(f"{name}!={chosen.releases[name].version}")
            try:
                chosen = index.resolve(requirements, constraints=[*constraints, *allowed], overrides=overrides)
            except Conflict:
                return False
        constraints.extend(allowed)
        return True

    present = [chosen.releases[name] for name in FROM_EMSCRIPTEN if name in chosen.releases]
    for name, release in index.all_files(present, chosen.python).items():
        if release.has_wheel(index.EMSCRIPTEN_TAG) and chosen.releases[name].version == release.version:
            constraints.append(f"{name}=={release.version}")
        elif not narrow(name, versions := index.versions_for_emscripten(name)) and name != "pydantic-core":
            sys.exit(
                f"{name} {release.version} has no wheel that a cell can run, and the requirements allow none of the "
                f"versions that have one: {', '.join(versions)}. Allow one, or with `add` overrule the pin: --with {name}"
            )
    # A recipe has been tested with its own version, which may be in the cache already. It is tried on any other.
    for recipe in recipes.for_packages().values():
        narrow(recipe.name, [recipe.version])
    return chosen
