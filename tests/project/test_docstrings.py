"""Every public name says what it is, and its example does what it shows."""

import doctest
import inspect
import re
from functools import cached_property
from pathlib import Path

import pytest

import rbfhil

API_PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


def public_names():
    """Those of the package, and the methods and properties that the API page lists."""
    for name in rbfhil.__all__:
        yield name, (thing := getattr(rbfhil, name))
        members = vars(thing) if inspect.isclass(thing) else {}
        for key, member in members.items():
            is_code = isinstance(member, property | cached_property) or inspect.isroutine(member)
            if is_code and re.search(rf"`({name})?\.{key}\b", API_PAGE) and "RBF" not in name:
                yield f"{name}.{key}", getattr(thing, key)


PUBLIC = dict(public_names())


def parameters(thing):
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    return [name for name in inspect.signature(thing).parameters if name != "self"]


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_docstring_opens_with_a_sentence_and_names_every_parameter(name):
    prose = (PUBLIC[name].__doc__ or "").split("Example:")[0]
    assert prose.partition("\n")[0].endswith(".")
    # An ordinary word does not count: the name is in backticks, or heads an entry of a list.
    marked = re.findall(r"`[^`]+`|^ +\w+(?:, \w+)* ?:", prose, re.MULTILINE)
    assert set(parameters(PUBLIC[name])) <= set(re.findall(r"\w+", " ".join(marked)))


def run_examples(name, docstring, names):
    examples = doctest.DocTestParser().get_doctest(docstring, names, name, None, None)
    assert doctest.DocTestRunner().run(examples, clear_globs=False).failed == 0
    return examples.globs


@pytest.fixture(scope="module")
def shared_names():
    return run_examples("rbfhil", rbfhil.__doc__, {})


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_an_example_runs(name, shared_names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(name, PUBLIC[name].__doc__, shared_names)
