"""The look that all pictures share, and the way that one becomes a file."""

import hashlib
import io
import logging
import re
import warnings
import zlib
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
# A figure names its maker with a digest of its own bytes, taken while this blank stood for it.
_MAKER, _BLANK = "cmlang figure", "0" * 16
# With no date, the same model gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(["Date", "Format", "Type"]) | {"Creator": f"{_MAKER} {_BLANK}"},
    "pdf": {"CreationDate": None, "Creator": f"{_MAKER} {_BLANK}"},
    "png": {"Software": f"{_MAKER} {_BLANK}"},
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
    return Rendered(_signed(stream.getvalue()), unshown * (format != "svg"))


def _with_digest(content: bytes, old: str, new: str) -> bytes:
    marks = [f"{_MAKER} {digest}".encode() for digest in (old, new)]
    if content.startswith(b"\x89PNG"):  # the text's chunk ends in its checksum
        marks = [mark + zlib.crc32(b"tEXtSoftware\0" + mark).to_bytes(4) for mark in marks]
    return content.replace(marks[0], marks[1], 1)


def _signed(content: bytes) -> bytes:
    """Line ends do not count, since git may change those of an SVG."""
    digest = hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
    return _with_digest(content, _BLANK, digest[: len(_BLANK)])


def is_as_rendered(content: bytes) -> bool:
    """True for one of our figures that nobody has edited."""
    mark = re.search(f"{_MAKER} ([0-9a-f]{{16}})".encode(), content)
    return mark is not None and _signed(_with_digest(content, mark[1].decode(), _BLANK)) == content


def label(text: str, columns: int, most_lines: int = 3) -> str:
    """A user's text, wrapped and cut short, without characters that XML forbids."""
    lines = wrapped(text[:500].replace("\ufffe", "").replace("\uffff", ""), columns)
    return "\n".join(lines[:most_lines]) + "…" * (len(lines) > most_lines)
