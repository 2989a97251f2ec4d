"""The colours, labels and legends that all our Graphviz diagrams share."""

from __future__ import annotations

import html

import graphviz

from ..numbers import count as count
from ..numbers import number as number
from ..numbers import subscript as subscript

# Tints of Okabe and Ito's colours, which colour-blind readers can tell apart. The page may be light
# or dark, so all text has its own background, and lines are a grey that shows on both.
INK, FAINT, LINE, PAPER, PANEL = "#1b1f24", "#59626d", "#848d97", "#ffffff", "#eef0f3"
BLUE, PALE_BLUE, ORANGE, PALE_ORANGE = "#2b8cc9", "#dcefff", "#d98200", "#ffedc7"
FONT = "Arial,Liberation Sans,Helvetica,sans-serif"  # the first three have the same widths


def new_graph(**attributes: str) -> graphviz.Digraph:
    """An empty graph with our font and colours, and these Graphviz attributes."""
    return graphviz.Digraph(
        graph_attr={"bgcolor": "transparent", "fontname": FONT, "pad": "0.1", **attributes},
        node_attr={"fontname": FONT, "fontcolor": INK},
        edge_attr={"fontname": FONT, "color": LINE},
    )


def text(words: str, colour: str = INK, size: float = 14, bold: bool = False) -> str:
    """Escape text for an HTML-like label, so that Graphviz draws exactly these characters."""
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in words)
    # Even here Graphviz reads \N as the node's name, and \\ as one backslash.
    escaped = html.escape(printable).replace("\\", "\\\\") or " "
    escaped = escaped.replace("]", "&#93;")  # its parser fails on a label of just "]"
    content = f"<b>{escaped}</b>" if bold else escaped
    return f'<font color="{colour}" point-size="{size}">{content}</font>'


def tag(content: str, fill: str = PANEL, padding: int = 2) -> str:
    """A label with its own background, so that it can be read on a dark page."""
    return (
        f'<table border="0" cellspacing="0" cellpadding="{padding}" bgcolor="{fill}">'
        f"<tr><td>{content}</td></tr></table>"
    )


def set_caption(graph: graphviz.Digraph, keys: list[str], notes: list[str]) -> None:
    """Put a row of legend cells and some lines of notes under the diagram."""
    rows = [keys] if keys else []
    if notes:
        words = "<br/>".join(text(note, FAINT) for note in notes)
        if not 0 < len(keys) <= 3:  # a short legend would be stretched, so it shares its row
            rows.append([])
        rows[-1] = [*rows[-1], f'<td bgcolor="{PANEL}">{words}</td>']
    if rows:
        table = '<table border="0" cellspacing="3" cellpadding="4"><tr>{}</tr></table>'
        cells = "".join(f"<tr><td>{table.format(''.join(row))}</td></tr>" for row in rows)
        outer = '<table border="0" cellspacing="0" cellpadding="0"><tr><td height="10"></td></tr>'
        graph.graph_attr["label"] = f"<{outer}{cells}</table>>"


def key(words: str, fill: str, border: str, ink: str = INK, style: str = "solid") -> str:
    """One cell of a legend."""
    return (
        f'<td bgcolor="{fill}" color="{border}" border="1" style="{style}">'
        f"{text(f' {words} ', ink, 13)}</td>"
    )
