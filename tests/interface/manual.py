#!/usr/bin/env python3
"""Fails for each fenced block of the manual that no test covers.

Usage: manual.py [BUILD_DIRECTORY]

Given a build that has every part, it also makes sure that the tests named below exist there.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]

# The files that the manual may quote, and for each a test that runs it without a GPU.
RUN_BY = {
    "examples/CMakeLists.txt": "Package.InstallsAndRunsTheExamples",
    "examples/batches.cpp": "Batches.ExampleRuns",
    "examples/buffers.cpp": "Buffers.ExampleRuns",
    "examples/field_levels.c": "C.ExampleRuns",
    "examples/field_levels.cpp": "Package.InstallsAndRunsTheExamples",
    "examples/field_levels.f90": "Fortran.ExampleRuns",
    "examples/fields/cloud_physics.f90": "Fields.CloudScheme/host",
    "examples/fields/cloud_scheme.f90": "Fields.CloudScheme/host",
    "examples/fields/cloud_step.f90": "Fields.CloudStepInFortran/emulator",
    "examples/fields/cxx17_buffer.cpp": "Fields.FromCxx17/emulator",
    "examples/fields/fields.cpp": "Fields.ExampleRuns",
    "examples/fields/members.cpp": "Fields.MembersExampleRuns",
    "examples/fields/openacc_queue.f90": "Fields.OpenAccQueue/host",
    "examples/fields/openmp_target.f90": "Fields.OpenMpTarget/host",
    "examples/ghost_cells.c": "C.ListsExampleRuns",
    "examples/in_kernel/dace.cuh": "InKernel.DaceRecipes/host",
    "examples/in_kernel/stencil.cuh": "InKernel.StencilRuns/host",
    "examples/mpi/CMakeLists.txt": "Package.ServesMpi",
    "examples/mpi/heat.cpp": "Mpi.HeatEqualsOneRank",
    "examples/mpi/ring.f90": "Package.ServesMpi",
    "examples/mpi/transpose.c": "Package.ServesMpi",
    "examples/paged_cache.cpp": "IndexedPlans.ExampleRuns",
    "examples/streams_and_plans.cpp": "Package.InstallsAndRunsTheExamples",
    "src/plan/routes/staged.cpp": "Explanations.CountTheCallsThatTheDriverGets",
}
SUFFIXES = {"c": ".c", "cmake": ".txt", "cpp": ".cpp", "cuda": ".cuh", "fortran": ".f90"}

# The pages whose blocks are run as they stand, by test_guide.py, package_test.sh and test-python.
RUN_IN_PLACE = {
    ("README.md", "python"),
    ("docs/building.md", "sh"),
    ("docs/c.md", "sh"),
    ("docs/conversions.md", "python"),
    ("docs/fortran.md", "sh"),
    ("docs/python.md", "python"),
    ("docs/python.md", "sh"),
    ("docs/pytorch.md", "python"),
}

BLOCK = re.compile(r"^( *)(```|~~~)(.*)\n((?s:.*?))^\1\2$", re.MULTILINE)
PROGRAM = re.compile(r"^(int main|program |__global__)", re.MULTILINE)


def flush_left(code: str) -> str:
    return "\n" + "".join(f"{line.strip()}\n" for line in code.splitlines())


def quotes(code: str, example: str) -> bool:
    """A program is the whole example. Of anything else, each paragraph is in it, and in order."""
    if PROGRAM.search(code):
        return code == example
    rest = flush_left(example)
    for paragraph in code.split("\n\n"):
        _, found, rest = rest.partition(flush_left(paragraph))
        if not found:
            return False
        rest = "\n" + rest
    return True


def missing_names(commands: str) -> Iterator[str]:
    """For commands that no test runs: the files and targets that they name must exist."""
    for path in re.findall(r"\b(?:bench|scripts)/[\w.-]+(?=\s)", commands):
        if not (ROOT / path).exists():
            yield path
    lists = [*ROOT.glob("*/CMakeLists.txt"), *ROOT.glob("[bet]*/*/CMakeLists.txt")]
    words = set(re.findall(r"\w+", " ".join(path.read_text() for path in lists)))
    for targets in re.findall(r"(?<=build/bin/)\w+|(?<=--target )[\w ]+", commands):
        yield from (target for target in targets.split() if target not in words)


def faults_of(page: str, language: str, code: str) -> Iterator[str]:
    if language == "text" or (page, language) in RUN_IN_PLACE:
        return
    if language == "sh":
        yield from (f"there is no {name}" for name in missing_names(code))
    elif language not in SUFFIXES:
        yield f"nothing runs a block in the language '{language}' on this page"
    elif not any(
        quotes(code, (ROOT / example).read_text())
        for example in RUN_BY
        if example.endswith(SUFFIXES[language])
    ):
        yield "this is in none of the examples that tests run; see RUN_BY in " + __file__


def uncovered_blocks() -> Iterator[str]:
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]):
        page, text = str(path.relative_to(ROOT)), path.read_text()
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            yield from (f"{page}:{line}: {fault}" for fault in faults_of(page, block[3], block[4]))


def missing_tests(build: Path) -> Iterator[str]:
    lists = " ".join(path.read_text() for path in build.glob("tests/**/CTestTestfile.cmake"))
    tests = set(re.findall(r"add_test\((?:\[=+\[)?([\w./]+)", lists))
    for example, test in RUN_BY.items():
        if test not in tests:
            yield f"{example}: there is no test {test}"


def main(builds: list[str]) -> int:
    faults = [*uncovered_blocks()]
    for build in builds:
        faults += missing_tests(Path(build))
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
