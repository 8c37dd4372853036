"""HTML and SVG elements. Text and attributes are escaped here, so that no name from a model can be markup."""

from collections.abc import Iterable, Sequence
from html import escape

GOOD, BAD, MUTED, CHANGED, INK = "#1a7f37", "#cf222e", "#6e7781", "#0969da", "#1f2328"

_STYLE = f"""
.p2t {{font: 14px/1.45 system-ui, sans-serif; color: {INK}; background: #fff; padding: 4px 12px 12px}}
.p2t h3 {{font-size: 15px; margin: 16px 0 6px}}
.p2t p {{margin: 6px 0}}
.p2t table {{border-collapse: collapse; margin: 6px 0; font-size: 13px; color: inherit}}
.p2t td, .p2t th {{text-align: left; vertical-align: top; padding: 3px 14px 3px 0; background: #fff;
  border-bottom: 1px solid #d8dee4; white-space: nowrap}}
.p2t td:last-child {{white-space: pre-line; overflow-wrap: anywhere}}
.p2t .good td:nth-child(3) {{color: {GOOD}}} .p2t .bad td {{color: {BAD}}} .p2t .muted td {{color: {MUTED}}}
.p2t .current td {{font-weight: 600; color: {CHANGED}}}
.p2t .beside {{display: flex; flex-wrap: wrap; gap: 8px 32px; align-items: flex-start}}
.p2t figure {{margin: 0; max-width: 100%}} .p2t figcaption {{color: {MUTED}; margin-bottom: 4px}}
.p2t svg {{max-width: 100%; height: auto}}
"""


class Html(str):
    """Markup that is safe as it is."""


class View:
    """Something to look at in a notebook."""

    def __init__(self, *parts: str) -> None:
        self.body = join(parts)

    @property
    def html(self) -> Html:
        return tag("div", tag("style", Html(_STYLE)), self.body, class_="p2t")

    def _repr_html_(self) -> str:
        return str(self.html)


def join(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    listed = ""
    for key, value in attributes.items():
        text = f"{value:.5g}" if isinstance(value, float) else str(value)
        listed += f' {key.rstrip("_").replace("_", "-")}="{escape(text)}"'
    return Html(f"<{name}{listed}>{join(children)}</{name}>")


def svg(width: float, height: float, *children: str) -> Html:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag(
        "svg", *children, width=round(width), height=round(height), viewBox=box, font_family="sans-serif"
    )


def figure(caption: str, picture: Html) -> Html:
    return tag("figure", tag("figcaption", caption), picture)


def beside(*figures: Html) -> Html:
    return tag("div", *figures, class_="beside")


def table(columns: Sequence[str], rows: Iterable[tuple[Sequence[object], str]]) -> Html:
    """Each row comes with its CSS class."""
    head = [tag("tr", *(tag("th", name) for name in columns))] if columns else []
    return tag(
        "table", *head, *(tag("tr", *(tag("td", str(x)) for x in cells), class_=c) for cells, c in rows)
    )
