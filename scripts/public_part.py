"""Prints a header as Doxygen should see it: without anything that programs may not name.

Usage: public_part.py HEADER
"""

import re
import sys
from pathlib import Path

# Each pattern is replaced in turn.
REPLACEMENTS = [
    # clang-format names the namespace at its closing brace, unless the body is one line.
    (r"^namespace detail \{\n.*\n\}$", ""),
    (r"^namespace detail \{\n(?s:.*?)^\}  // namespace detail$", ""),
    (r"^ *(ndcopy::)?detail::Spare<.*", ""),
    (r"^ */// Not part of the stable interface.*\n( *//.*\n)*.*", ""),
    (r"detail::Integer\b", "integer"),
    (r"detail::[\w:]+", "unspecified"),
]


def public_part(path: Path) -> str:
    header = path.read_text()
    if path.name == "dtype.hpp":
        # Programs get `Kind` and the small floats through this header, so they are shown in it.
        header += (path.parent / "detail/scalar.hpp").read_text()
    for pattern, replacement in REPLACEMENTS:
        header = re.sub(pattern, replacement, header, flags=re.MULTILINE)
    # The comment that opens a header describes the file.
    opening = re.match(r"(//.*\n)*", header)
    end = opening.end() if opening else 0
    return "/// @file\n" + re.sub(r"^//", "///", header[:end], flags=re.MULTILINE) + header[end:]


if __name__ == "__main__":
    print(public_part(Path(sys.argv[1])), end="")
