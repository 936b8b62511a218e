"""Each Python example of the guide runs, with the frameworks that it imports."""

import re

import pytest
from conftest import ROOT

import ndcopy

GUIDE = (ROOT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"^```python\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(request, example):
    assert "assert " in example
    for name in re.findall(r"^import (torch|cupy|jax)$", example, re.MULTILINE):
        request.getfixturevalue(name)
    if '"cuda' in example:
        request.getfixturevalue("gpu")
    exec(example, {})


def test_the_guide_names_all_that_is_public():
    assert [name for name in ndcopy.__all__ if not re.search(rf"`(ndcopy\.)?{name}\b", GUIDE)] == []
