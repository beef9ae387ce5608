"""Each public function has an example in its docstring, and the example is right."""

import doctest
import importlib
import inspect

import pytest

from support.surface import NAMES

PUBLIC = [
    getattr(importlib.import_module(module), name) for module in NAMES for name in NAMES[module]
]
FUNCTIONS = [thing for thing in PUBLIC if inspect.isfunction(thing)]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f.__name__)
def test_the_example_of_a_public_function_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = doctest.DocTestFinder().find(function)
    failed, tried = doctest.DocTestRunner(verbose=False).run(example)
    assert tried > 0
    assert failed == 0
