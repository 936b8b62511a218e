"""Checks that no kernel for AMD's GPUs uses scratch memory, which is slow.

Usage: scratch_test.py FILE ARCHITECTURE...
"""

import re
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
# A kernel's metadata is MessagePack. The byte after this key is 0 only if the size is 0.
SCRATCH_SIZE = re.compile(rb"\.private_segment_fixed_size(.)", re.DOTALL)
# A kernel that calls through a stack of unknown size has MessagePack's `true` after this key.
DYNAMIC_STACK = b".uses_dynamic_stack\xc3"


def code_objects(contents: bytes) -> Iterator[tuple[str, bytes]]:
    """Yields the target and the code of each entry of each of Clang's bundles in a file."""
    for bundle in re.finditer(BUNDLE, contents):
        (count,) = struct.unpack_from("<Q", contents, bundle.end())
        entry = bundle.end() + 8
        for _ in range(count):
            offset, size, name_length = struct.unpack_from("<3Q", contents, entry)
            entry += 24 + name_length
            start = bundle.start() + offset
            yield contents[entry - name_length : entry].decode(), contents[start : start + size]


def main(path: str, *architectures: str) -> int:
    code: dict[str, bytes] = defaultdict(bytes)
    for target, contents in code_objects(Path(path).read_bytes()):
        code[target.partition("--")[2]] += contents
    is_clean = True
    for architecture in architectures:
        sizes = SCRATCH_SIZE.findall(code[architecture])
        users = sum(size != b"\0" for size in sizes) + code[architecture].count(DYNAMIC_STACK)
        print(f"{architecture}: {users} of {len(sizes)} kernels use scratch memory")
        is_clean = is_clean and len(sizes) > 0 and users == 0
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
