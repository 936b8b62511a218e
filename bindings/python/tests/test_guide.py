"""Each Python example of the guide runs, on any machine."""

import re

import pytest
from conftest import ROOT

import ndcopy

GUIDE = (ROOT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"^```python\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(example):
    assert "assert " in example
    exec(example, {})


def test_the_guide_names_all_that_is_public():
    assert [name for name in ndcopy.__all__ if not re.search(rf"`(ndcopy\.)?{name}\b", GUIDE)] == []
