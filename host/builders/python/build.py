"""Makes a component of Python code. toolcell runs this in its cache, beside the tools of build-tools.txt."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from builder import index, project, published, shim


def main() -> None:
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("versions", help="Print the versions of a package").add_argument("name")
    for name in ("project", "published", "shim"):
        command = commands.add_parser(name)
        if name != "shim":
            command.add_argument("source")
        command.add_argument("output", type=Path)
        command.add_argument("cache", type=Path)
    for_published = commands.choices["published"]
    for_published.add_argument("--with", action="append", default=[], dest="further")
    for_published.add_argument("--attempt", type=int, default=0)
    for_published.add_argument("--failure", default="")
    given = parser.parse_args()

    if given.command == "versions":
        print(*index.versions(given.name))
    elif given.command == "shim":
        given.output.write_bytes(shim.build(given.cache.absolute()).read_bytes())
    elif given.command == "project":
        given.output.write_bytes(project.build(Path(given.source), given.cache))
    else:
        given.output.write_bytes(
            published.build(given.source, given.further, given.attempt, given.failure, given.cache)
        )


if __name__ == "__main__":
    main()
