"""Finds the files and folders of a project that its source names, as in `Path(__file__).parent / "rates.json"`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

#: One text, or several that `/` or a comma joins.
TEXT = r"""[rf]?(?:"[^"\n]{1,200}"|'[^'\n]{1,200}')"""
TEXTS = re.compile(rf"{TEXT}(?:\s*[/,]\s*{TEXT})*")
#: A word such as "data" has many uses. It stands for a folder only after one of these.
BEFORE_A_PATH = re.compile(r"(/\s*|\b(join|joinpath|Path|files|listdir|scandir|walk|\w+Loader)\(.*)\Z")
GLOB = re.compile(r"(r?)glob\(\s*\Z")


def named_paths(modules: list[Path], root: Path) -> Iterator[Path]:
    for module in modules:
        folders = list(dict.fromkeys([module.parent, root]))
        for line in module.read_text(encoding="utf-8", errors="replace").splitlines():
            for found in TEXTS.finditer(line) if not line.lstrip().startswith("#") else ():
                texts = [text.lstrip("rf")[1:-1] for text in re.findall(TEXT, found[0])]
                for path in _paths_for(texts, line[: found.start()], folders):
                    if path != root and path.is_relative_to(root):
                        yield path


def _paths_for(texts: list[str], before: str, folders: list[Path]) -> Iterator[Path]:
    """It takes as many of the texts as lead to something, since the last may be a mode or an encoding."""
    for folder in folders:
        if (glob := GLOB.search(before)) and re.fullmatch(r"[\w*/-]*\.\w+", texts[0]) and texts[0][0] != "/":
            yield from folder.glob("**/" * len(glob[1]) + texts[0].replace("**", "*"))
        for count in range(len(texts), 0, -1):
            # Of `f"pages/{name}.html"` the folder is known.
            known, *computed = re.split(r"/[^/]*[{*]", "/".join(texts[:count]), maxsplit=1)
            path = Path(os.path.normpath(folder / known))
            if os.path.isfile(path) or (os.path.isdir(path) and (computed or BEFORE_A_PATH.search(before))):
                yield path
                break
