"""The manual's pages, and the code blocks in them."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]

_SYNOPSIS = re.compile(r"\b(MODEL|DIR|FILE)\b|\[--")


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    needs: str | None
    """What CI lacks to run it, from a comment `<!-- needs: a GPU -->` on the line before."""

    @property
    def file(self):
        """The file that the block stands for, if its first line is a comment such as `# jobs.yaml`."""
        found = re.match(r"# (\w+\.\w+)\n", self.text)
        return found and found[1]

    @property
    def lines(self):
        return self.text.replace("\\\n", " ").splitlines()


def is_synopsis(line):
    return bool(_SYNOPSIS.search(line.partition(" #")[0]))


def blocks(page):
    tokens = MarkdownIt().parse((ROOT / page).read_text())
    for before, token in zip([None, *tokens], tokens):
        if token.type == "fence":
            mark = before and re.fullmatch(r"<!-- needs: (.+) -->\s*", before.content)
            language = "sh" if token.content.startswith("paddle2trt ") else token.info
            language = {"bash": "sh", "shell": "sh", "py": "python"}.get(language, language)
            yield Block(f"{page}:{token.map[0] + 1}", language, token.content, mark and mark[1])
