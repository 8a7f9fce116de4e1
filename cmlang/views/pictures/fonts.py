"""Finds installed fonts for the characters that matplotlib's own font lacks."""

from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

OWN = "DejaVu Sans"


@cache
def _installed() -> list[str]:
    """Asked of the system, since matplotlib's saved list misses a font that was installed later."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("sans" not in path.lower(), path))


@cache
def _family_with(character: str) -> str | None:
    for path in _installed():
        try:
            font = FT2Font(path)
            if font.style_name in ("Regular", "Book", "Normal") and font.get_char_index(ord(character)):
                font_manager.fontManager.addfont(path)
                return font.family_name
        except (OSError, RuntimeError):  # damaged, or made of bitmaps
            continue
    return None


def _lacks(family: str, characters: list[str]) -> list[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
    return [each for each in characters if not font.get_char_index(ord(each))]


def families_for(text: str) -> tuple[list[str], str]:
    """The font families that show it, in the order to try them, and the characters that none has."""
    families, left = [OWN], _lacks(OWN, sorted(filter(str.isprintable, set(text))))
    # Characters come in blocks by script, so one that no font has speaks for its neighbours.
    unserved: set[int] = set()
    for character in left.copy():
        if character in left and ord(character) >> 8 not in unserved:
            if family := _family_with(character):
                families.append(family)
                left = _lacks(family, left)
            else:
                unserved.add(ord(character) >> 8)
    return families, "".join(left)
