"""Reads a line's items from left to right, and says what it wanted where it finds something else."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from cmlang import limits
from cmlang.diagnostics import CmError, Span, error
from cmlang.ir.blocks import When
from cmlang.ir.maps import Bounds
from cmlang.syntax.tree import Call, Item, Name, Number, Pair, Range, String, Symbol
from cmlang.text import exact, one_of

T = TypeVar("T")


class Cursor:
    """`usage` is an example of a right line, which serves as the hint.

    `subject` is the option or setting that is being read, if it is not the line's first word.
    """

    def __init__(self, items: Sequence[Item], line: Span, usage: str) -> None:
        self.items, self.line, self.usage = items, line, usage
        self.position, self.subject = 0, ""

    @property
    def next(self) -> Item | None:
        return self.items[self.position] if self.position < len(self.items) else None

    @property
    def last(self) -> Span:
        return self.items[self.position - 1].span

    def wanted(self, what: str) -> CmError:
        hint = f"for example: {self.usage}"
        if self.next is None:
            return error(f"{what} is missing", self.line._replace(start=self.line.end), hint)
        if slip := self._number_slip():
            return slip
        return error(f"expected {what}, not {self.next.span.text[:40]}", self.next.span, hint)

    def _number_slip(self) -> CmError | None:
        """The usual ways to mistype the number that has just been read."""
        if not self.position or not isinstance(self.items[self.position - 1], Number | Range):
            return None
        start = self.last.start
        rest = self.line.source.text[start : min(self.line.end, start + 80)]
        if found := re.match(r"[-+]?[\d.]+(?:,\d[\d.]*)+", rest):
            hint = f"write {found[0].replace(',', '.')}, with a decimal point"
            if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?|.*\.\.[1-9]\d{0,2}(,\d{3})+", found[0]):
                whole = f"write {found[0].replace(',', '')} with no thousands separator"
                hint = f"{whole}, or {hint[6:]}" if re.fullmatch(r"[^,.]*,\d+", found[0]) else whole
            return error(
                "a number has no comma in it", Span(self.line.source, start, start + found.end()), hint
            )
        if found := re.match(r"(\d[\d.]*) ?- ?(\d[\d.]*)", rest):
            span = Span(self.line.source, start, start + found.end())
            return error("a range is written with two dots", span, f"write {found[1]}..{found[2]}")
        return None

    def take(self, kind: type[T], what: str) -> T:
        item = self.next
        if not isinstance(item, kind):
            raise self.wanted(what)
        self.position += 1
        return item

    def accept(self, *texts: str) -> str | None:
        """Takes the next item if it is one of these words or symbols."""
        item = self.next
        if (isinstance(item, Symbol) or (isinstance(item, Name) and not item.quoted)) and item.text in texts:
            self.position += 1
            return item.text
        return None

    def expect(self, *texts: str) -> str:
        if found := self.accept(*texts):
            return found
        raise self.wanted(" or ".join(texts))

    def end(self) -> None:
        if self.next is not None:
            raise self.wanted("the end of the line")

    def name(self, what: str = "a name") -> Name:
        return self.take(Name, what)

    def string(self) -> str:
        return self.take(String, 'text in "double quotes"').value

    def path(self) -> str:
        return self.string().replace("\\", "/")

    def text(self) -> str:
        """A string, or one word or number without its quotes."""
        if isinstance(self.next, Number):
            return self.take(Number, "").span.text
        return self.name().text if isinstance(self.next, Name) else self.string()

    def each(self) -> Iterator[None]:
        """Yields once for each element of a comma list, which the caller reads."""
        yield
        while self.accept(","):
            yield

    def number(self, low: float = float("-inf"), high: float = float("inf")) -> float:
        number = self.take(Number, "a number")
        return self._checked(number, low, high)

    def whole(self, low: float, high: float) -> int:
        return self._whole(self.take(Number, "a whole number"), low, high)

    def share(self, low: float, high: float) -> float:
        """95%, or 0.95."""
        number = self.take(Number, "a share")
        share = float(f"{number.value:.15f}e-2") if number.percent else number.value
        if not low <= share <= high:
            hint = f"write {exact(number.value)}%" if low <= number.value / 100 <= high else self.usage
            raise error(f"this must be from {exact(100 * low)}% to {exact(100 * high)}%", number.span, hint)
        return share

    def bounds(self) -> Bounds:
        if isinstance(self.next, Number):
            self.position += 1
            slip = self._number_slip()
            self.position -= 1
            if slip:
                raise slip
        written = self.take(Range, "a range")
        low, high = (self._checked(end, float("-inf"), float("inf")) for end in written[:2])
        if low > high:
            hint = f"write the smaller end first: {exact(high)}..{exact(low)}"
            raise error("this range runs backwards", written.span, hint)
        return Bounds(low, high)

    def when(self) -> When:
        """One period or step, or a range of them."""
        written = self.next
        if isinstance(written, Range):
            self.bounds()
            first, last = (
                self._whole(end, -limits.PERIOD_NUMBER, limits.PERIOD_NUMBER) for end in written[:2]
            )
        else:
            first = last = self.whole(-limits.PERIOD_NUMBER, limits.PERIOD_NUMBER)
        return When(range(first, last + 1), self.last)

    def inside(self, pair: Pair) -> "Cursor":
        inside = Cursor(pair.items, self.line._replace(end=pair.span.end - 1), self.usage)
        inside.subject = self.subject
        return inside

    def call(self, what: str) -> tuple[Name, list[float]]:
        """A word, with any numbers in parentheses."""
        if isinstance(self.next, Name):
            return self.name(), []
        call = self.take(Call, what)
        inside = self.inside(call.arguments)
        numbers = [inside.number() for _ in inside.each()]
        inside.end()
        return call.name, numbers

    def options(
        self, readers: Mapping[str, Callable[["Cursor"], Any]]
    ) -> tuple[dict[str, Any], dict[str, Span]]:
        """The rest of the line as options in any order, and where each stands.

        A string on its own goes to the reader named "". A reader for `word (a, b)` is named "word(".
        """
        values: dict[str, Any] = {}
        places: dict[str, Span] = {}
        while (item := self.next) is not None:
            if isinstance(item, String) and "" in readers:
                word = ""
            elif isinstance(item, Call) and item.name.text + "(" in readers:
                word = item.name.text + "("
            elif isinstance(item, Symbol) and item.text in readers:
                word = self.expect(item.text)
            elif not isinstance(item, Name):
                raise self.wanted("an option or the end of the line")
            elif not (word := self.accept(*readers) or ""):
                known = [word.rstrip("(") for word in readers if word[:1].isalpha()]
                if item.text in known:
                    raise error(
                        f"{item.text} is not written like this", item.span, f"for example: {self.usage}"
                    )
                hint = one_of(item.text, known) if known else f"for example: {self.usage}"
                if self.position == 1 and isinstance(self.items[0], Name) and not hint.startswith("did"):
                    hint = (
                        f"put a name with spaces in backticks: `{self.items[0].text} {item.text}`; or {hint}"
                    )
                raise error(f"{item.text} is not an option here", item.span, hint)
            if word in values:
                what = word.rstrip("(") or "the text in quotes"
                raise error(f"{what} is given twice on this line", item.span, "keep one of them")
            self.subject = word.rstrip("(") if word[:1].isalpha() else ""
            values[word] = readers[word](self)
            places[word] = item.span.to(self.last)
        return values, places

    def _checked(self, number: Number, low: float, high: float) -> float:
        if not number.percent and low <= number.value <= high:
            return number.value
        subject = self.subject or re.split(r"\W", self.line.text, maxsplit=1)[0]
        if number.percent:
            raise _percent_slip(number, subject)
        if number.value < low:
            raise error(f"this must be at least {exact(low)}", number.span, f"write {exact(low)} or more")
        message = f"this is past the limit of {high:,.16g} for {subject}"
        raise error(message, number.span, f"write {exact(high)} or less")

    def _whole(self, number: Number, low: float, high: float) -> int:
        if not self._checked(number, low, high).is_integer():
            hint = f"write {round(number.value)}, for example"
            raise error("this must be a whole number", number.span, hint)
        return int(number.value)


def _percent_slip(number: Number, subject: str) -> CmError:
    is_change, written = number.span.text[0] in "+-", number.span.text
    if subject in ("budget", "period_budget"):
        amount = exact(max(0, 50 * is_change + number.value / 2))
        hint = (
            f"write the new amount: {written} {'on' if is_change else 'of'} a budget of 50 is {amount};"
            f" to compare the two, write vary {subject} = 50, {amount} in the goal"
        )
        return error(f"{subject} is an amount, and not a percentage", number.span, hint)
    hint = f"write {exact(number.value)} or {exact(number.value / 100)}, whichever is in the units you mean"
    hint += f"; to change a concept by that share, write raise NAME by {written} in a scenario" * is_change
    return error("% is only for shares and for raise", number.span, hint)


def present(_: Cursor) -> bool:
    """The reader of an option that is one word."""
    return True
