"""The look that all pictures share, and the way that one becomes a file."""

import io
import logging
import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from cmlang.views.layout import wrapped
from cmlang.views.pictures.fonts import families_for

Format: TypeAlias = Literal["svg", "png", "pdf"]
# Okabe and Ito's colours, which stay apart for readers with any common colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#6b4c9a", "#8c6d31"]
POSITIVE, NEGATIVE = COLOURS[:2]
INK, GREY, FAINT = "#222222", "#777777", "#c9c9c9"
# In inches: the text width of a page.
WIDTH = 7.2

_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "grid.color": "#e8e8e8",
    "text.color": INK,
    "xtick.color": "#555555",
    "ytick.color": "#555555",
    "legend.frameon": False,
    # A user's $ is a dollar, and text in an SVG stays text.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "savefig.dpi": 220,
}
# A file that names this as its maker is ours to replace.
MAKER = "cmlang figure"
# With no date, the same model gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(["Date", "Format", "Type"]) | {"Creator": MAKER},
    "pdf": {"CreationDate": None, "Creator": MAKER},
    "png": {"Software": MAKER},
}


class Rendered(NamedTuple):
    """`unshown` has the characters that no installed font has. An SVG has none: its reader brings fonts."""

    content: bytes
    unshown: str


def _not_about_weights(record: logging.LogRecord) -> bool:
    """Many fonts for other scripts have no bold face, and the plain one will do."""
    return "font weight" not in record.getMessage()


def rendered(draw: Callable[[], Figure], format: Format, name: str) -> Rendered:
    """The user's own matplotlib settings neither count nor change."""
    log = logging.getLogger("matplotlib.font_manager")
    log.addFilter(_not_about_weights)
    try:
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": name})
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = draw()
            families, unshown = families_for("".join(text.get_text() for text in figure.findobj(Text)))
            if len(families) > 1:
                matplotlib.rcParams["font.family"] = [*families, "sans-serif"]
                figure = draw()
            figure.savefig(stream := io.BytesIO(), format=format, metadata=_METADATA[format])
    finally:
        log.removeFilter(_not_about_weights)
    return Rendered(stream.getvalue(), unshown * (format != "svg"))


def label(text: str, columns: int, most_lines: int = 3) -> str:
    """A user's text, wrapped and cut short, without characters that XML forbids."""
    lines = wrapped(text[:500].replace("\ufffe", "").replace("\uffff", ""), columns)
    return "\n".join(lines[:most_lines]) + "…" * (len(lines) > most_lines)
