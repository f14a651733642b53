"""The report's charts, as SVG to put in the page. No text from the corpus goes into them."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator, PercentFormatter

_LINE, _BUILT, _INK = "#2f6fde", "#e0651b", "#667085"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "morphtok",  # the same figures give the same bytes
    "font.size": 9,
    "axes.edgecolor": "#d0d5dd",
    "axes.labelcolor": _INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "grid.color": "#eaecf0",
    "xtick.color": _INK,
    "ytick.color": _INK,
}


def draw(report: dict[str, Any]) -> dict[str, str]:
    """Return a chart of `document_lengths`, and one of each figure of the curve if there is one."""
    with matplotlib.rc_context(_STYLE):
        charts = {"document_lengths": _histogram(**report["document_lengths"]["histogram"])}
        if report["curve"]:
            for figure in ("word_coverage", "tokens_per_word", "byte_fallback_share"):
                charts[figure] = _curve(report, figure)
    return charts


def _curve(report: dict[str, Any], figure: str) -> str:
    axes = _axes(width=3.6, label="entries")
    sizes, values = ([point[key] for point in report["curve"]] for key in ("size", figure))
    axes.plot(sizes, values, ".-", color=_LINE, clip_on=False)
    built = report["tokenizer"]["vocab_size"], report["measured"][figure]
    axes.plot(*built, "o", color=_BUILT, markersize=7, clip_on=False)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if figure == "word_coverage":
        axes.set_ylim(top=1)
    else:
        axes.set_ylim(0, 1.1 * max(*values, built[1], 0.01))
    if figure != "tokens_per_word":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _svg(axes)


def _histogram(edges: list[int], counts: list[int]) -> str:
    axes = _axes(width=5.2, label="tokens in a document")
    axes.stairs(counts, edges, fill=True, color=_LINE, alpha=0.8)
    axes.set_xscale("log", base=2 if edges[-1] < 200 * edges[0] else 10)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return _svg(axes)


def _axes(width: float, label: str) -> Axes:
    axes = Figure(figsize=(width, 2.1)).add_axes((0.6 / width, 0.2, 1 - 0.8 / width, 0.76))
    axes.set_xlabel(label)
    axes.grid(axis="y")
    return axes


def _svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure is not None
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", transparent=True, metadata=no_metadata)
    return text.getvalue()[text.getvalue().index("<svg") :]
