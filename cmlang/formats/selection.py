"""Which files hold other tools' maps, and what a user can say about reading one."""

from typing import NamedTuple

from cmlang.diagnostics import Place
from cmlang.tables import TABLE_SUFFIXES

FOREIGN_SUFFIXES = (".mmp", ".xml", ".json", ".graphml", *TABLE_SUFFIXES)


class Selection(NamedTuple):
    """How to read a file, as its `use` line at `place` says, or the command line if there is none."""

    place: Place | None = None
    sheet: str | None = None
    excepted: tuple[str, ...] = ()
    decimal: str | None = None
    in_panel: bool = False

    @property
    def decimal_setting(self) -> str:
        return 'decimal "{}"' if self.place else '--decimal "{}"'
