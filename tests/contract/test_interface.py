"""Users depend on every line of promises.txt. Lines can be added, and none can change or go."""

import argparse
from typing import Literal

import pytest
from pydantic import create_model

from tests.contract.surface import PROMISES, facts, of_command, of_object


def test_every_promise_holds():
    promises = set(PROMISES.read_text().splitlines())
    assert promises
    assert sorted(promises - facts()) == []


def before(model, *, mode: Literal["a", "b"] = "a"): ...
def one_more_keyword_and_choice(model, *, fast=False, mode: Literal["a", "b", "c"] = "a"): ...
def no_keyword(model): ...
def other_default(model, *, mode: Literal["a", "b"] = "b"): ...
def one_choice_fewer(model, *, mode: Literal["a"] = "a"): ...
def one_more_needed(model, *, output, mode: Literal["a", "b"] = "a"): ...


def keeps(old, new):
    return set(of_object("f", old)) <= set(of_object("f", new))


@pytest.mark.parametrize("after", [no_keyword, other_default, one_choice_fewer, one_more_needed])
def test_a_function_can_only_grow(after):
    assert keeps(before, one_more_keyword_and_choice)
    assert not keeps(before, after)


def test_a_result_can_only_grow():
    def result(**fields):
        row = create_model("Row", **{name: (kind, ...) for name, kind in fields.items()})
        return create_model("Result", rows=(list[row] | None, None))

    assert keeps(result(size=int), result(size=int, name=str))
    assert not keeps(result(size=int), result(size=str))
    assert not keeps(result(size=int), result(name=str))


def test_a_command_can_only_grow():
    def command(**defaults):
        parser = argparse.ArgumentParser()
        for name, default in defaults.items():
            parser.add_argument(f"--{name}", default=default)
        return set(of_command("c", parser))

    assert command(runs=5) <= command(runs=5, jobs=1)
    assert not command(runs=5) <= command(runs=6)
    assert not command(runs=5) <= command(jobs=5)
