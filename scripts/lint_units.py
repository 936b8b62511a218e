"""Prints the translation units of a unity build that hold the files named on standard input.

The names end in NUL bytes. The largest units come first, so that none is left to run alone.
"""

import json
import re
import sys
from pathlib import Path


def sources_of(unit: Path) -> set[Path]:
    """The files that one translation unit is made of."""
    if unit.parent.name != "Unity":
        return {unit.resolve()}
    return {Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())}


def main() -> None:
    """Takes the build directory."""
    wanted = {Path(name).resolve() for name in sys.stdin.read().split("\0") if name}
    commands = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    units = {Path(command["file"]) for command in commands}
    held = {unit: sources_of(unit) & wanted for unit in units}
    for missing in sorted(wanted.difference(*held.values())):
        print(f"Not built here, so not checked by clang-tidy: {missing}", file=sys.stderr)
    for unit in sorted(units, key=lambda u: -sum(file.stat().st_size for file in held[u])):
        if held[unit]:
            print(unit)


if __name__ == "__main__":
    main()
