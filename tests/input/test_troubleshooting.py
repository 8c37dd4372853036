"""docs/troubleshooting.md quotes messages that exist, and states the limits that hold."""

import ast
import re
from pathlib import Path

from paddle2trt.pipeline import size_limits
from paddle2trt.pipeline.export import paddle_model
from paddle2trt.rewrites.control import loops
from paddle2trt.rewrites.core import emitter

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8")
MESSAGES, _, LIMITS = PAGE.partition("## Limits")


def column(text, n):
    return [line.split("|")[n + 1].strip() for line in text.splitlines() if line.startswith("| ")]


def test_each_quoted_message_is_in_the_source():
    files = [path for folder in ("pipeline", "tools") for path in (ROOT / folder).rglob("*.py")]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    quoted = [words for cell in column(MESSAGES, 0) for words in re.findall("`(.+?)`", cell)]
    assert len(quoted) > 30
    assert [words for words in quoted if not any(words in text for text in texts)] == []


def test_each_limit_is_stated():
    limits = {name: value for name, value in vars(size_limits).items() if name.isupper()}
    spelled = [size_limits.spell_bytes(n) if "BYTES" in name else f"{n:,}" for name, n in limits.items()]
    folded = size_limits.spell_bytes(emitter.MAX_FOLDED_BYTES)
    turns = f"{loops.MAX_TURNS:,} and {loops.MAX_TURNS_IN_ALL:,}"
    assert sorted(column(LIMITS, 1)) == sorted(["Limit", *spelled, folded, turns])
    seconds = paddle_model.LOAD_SECONDS, paddle_model.EXPORT_SECONDS, paddle_model.PREDICT_SECONDS
    sentence = "after {} minutes, an export after {}, and Paddle's run of the model after {}."
    assert sentence.format(*(n // 60 for n in seconds)) in LIMITS
