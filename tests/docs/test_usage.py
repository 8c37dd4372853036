"""Every example, also one that CI cannot run, fits the real command line and signatures."""

import ast
import configparser
import inspect
import re
import shlex

import pytest

from paddle2trt.rewrites import Declined
from paddle2trt.tools.cli import make_parser
from tests.contract.surface import options, subparsers
from tests.docs.pages import PAGES, ROOT, blocks, is_synopsis


def in_language(language):
    found = [block for page in PAGES for block in blocks(page) if block.language == language]
    return pytest.mark.parametrize("block", found, ids=[block.place for block in found])


def check_command(line):
    name, *words = shlex.split(re.split(r" (?:&&|\|\|?|>|2>)", line)[0], comments=True)[1:]
    known = options(subparsers()[name])
    words = [word.strip("[].") for word in words] if is_synopsis(line) else words
    for flag, value in zip(words, [*words[1:], ""]):
        if re.match(r"--?[a-z]", flag):
            assert flag.partition("=")[0] in known, f"{name} has no {flag}"
            if "|" in value:
                assert set(value.split("|")) <= set(known[flag].choices)
    if not is_synopsis(line):
        make_parser().parse_args([name, *words])


def check_calls(text):
    tree, names = ast.parse(text), {}
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("paddle2trt"):
            exec(ast.unparse(node), names)
    for call in ast.walk(tree):
        found = isinstance(call, ast.Call) and re.fullmatch(r"(\w+)[\w.]*", ast.unparse(call.func))
        if found and found[1] in names and (called := eval(found[0], names)) is not Declined:
            inspect.signature(called).bind(*call.args, **{x.arg: x.value for x in call.keywords if x.arg})


@in_language("sh")
def test_shell(block):
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    for line in block.lines:
        for command in re.finditer(r"(?:^|&& |^\w+=\S+ )(?=(paddle2trt .*))", line):
            check_command(command[1])
        for extras in re.findall(r"pip install .*\[(.+)\]", line):
            assert set(extras.split(",")) <= set(setup["options.extras_require"])
        for path in re.findall(r"(?<!\S)(?:\.ci|benchmarks|docs|examples|tests)/[\w/.]+", line):
            assert (ROOT / path).exists()


@in_language("python")
def test_python(block):
    check_calls(block.text)


@pytest.mark.parametrize(
    "line",
    [
        "paddle2trt build out --nms native",
        "paddle2trt convert model -o out --precision fp8",
        "paddle2trt convert MODEL -o DIR [--precision fp32|fp8]",
        "paddle2trt bench DIR [--turns N]",
    ],
)
def test_a_wrong_command_is_noticed(line):
    with pytest.raises((AssertionError, SystemExit)):
        check_command(line)


def test_a_wrong_call_is_noticed():
    with pytest.raises(TypeError, match="graphs"):
        check_calls("from paddle2trt import pipeline\nengine = pipeline.Engine('out', graphs=2)")
