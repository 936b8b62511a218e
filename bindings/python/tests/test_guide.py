"""Each Python example of the guide runs, on any machine."""

import re

import pytest
from conftest import ROOT

import ndcopy
from support import run_python

GUIDE = (ROOT / "docs/python.md").read_text()


def examples_of(*pages):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    return re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


EXAMPLES = examples_of("python.md", "conversions.md")


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(example):
    assert "assert " in example
    exec(example, {})


@pytest.mark.parametrize("page", ["pytorch.md", "../README.md"])
def test_the_example_for_pytorch(torch, tmp_path, page):
    """It runs in a process of its own, as importing `ndcopy.torch` changes all later calls."""
    (example,) = examples_of(page)
    assert "assert " in example
    (tmp_path / "example.py").write_text(example)
    run_python("-W", "ignore", tmp_path / "example.py")


def test_the_guide_names_all_that_is_public():
    assert [name for name in ndcopy.__all__ if not re.search(rf"`(ndcopy\.)?{name}\b", GUIDE)] == []
