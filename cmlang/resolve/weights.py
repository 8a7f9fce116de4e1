"""Reads weights, and the terms that name them."""

from collections.abc import Sequence

from cmlang.diagnostics import Report, already_reported, error
from cmlang.ir.links import Weight
from cmlang.resolve.cursor import Cursor
from cmlang.resolve.includes import File
from cmlang.resolve.precedence import Claim, winners
from cmlang.syntax.tree import Call, Name, Number, Range, SignedName
from cmlang.text import did_you_mean, one_of, spell


class Terms:
    def __init__(self, files: Sequence[File], report: Report) -> None:
        self._doubtful = set[str]().union(*(file.lines.doubtful for file in files))
        claims = []
        for owner, file in enumerate(files):
            for cursor in file.lines.cursors("term"):
                with report:
                    name = cursor.name("the term's name").text
                    self._doubtful.add(name)
                    cursor.expect("=")
                    weight = _numeric_weight(cursor)._replace(term=name)
                    cursor.end()
                    claims.append((name, Claim(owner, weight, cursor.line)))
        won = winners(
            claims, [file.overrides for file in files], lambda name: f"the term {spell(name)}", report
        )
        self.weights = {name: claim.value for name, claim in won.items()}

    def read_weight(self, cursor: Cursor) -> Weight:
        if cursor.accept("?"):
            return Weight("learn", tuple(cursor.bounds()) if cursor.accept("in") else ())
        if sign := cursor.accept("+", "-"):
            if isinstance(cursor.next, Number | Range | Call) or (
                isinstance(cursor.next, Name)
                and cursor.next.text in self.weights
                and cursor.next.text not in ("after", "feedback")
            ):
                hint = f"write {sign}{cursor.next.span.text}"
                if isinstance(cursor.next, Call):
                    hint = "put the signs on the numbers: tri(-0.7, -0.3, -0.2)"
                raise error("a sign touches what it belongs to", cursor.last.to(cursor.next.span), hint)
            return Weight("sign", (float(sign + "1"),))
        if isinstance(cursor.next, SignedName):
            signed = cursor.take(SignedName, "a weight")
            return self._term(signed.name).negated() if signed.sign < 0 else self._term(signed.name)
        return self._term(cursor.name()) if isinstance(cursor.next, Name) else _numeric_weight(cursor)

    def _term(self, name: Name) -> Weight:
        if name.text in self.weights:
            return self.weights[name.text]
        if name.text in self._doubtful:
            raise already_reported()
        hint = did_you_mean(name.text, self.weights) or (
            f"define it, as in term {spell(name.text)} = 0.5; use std.terms brings very_weak to very_strong"
        )
        raise error(f"there is no term {spell(name.text)}", name.span, hint)


def _numeric_weight(cursor: Cursor) -> Weight:
    if isinstance(cursor.next, Number):
        return Weight("known", (cursor.number(),))
    if isinstance(cursor.next, Range):
        return Weight("uniform", tuple(cursor.bounds()))
    if cursor.accept("?"):
        raise error("a term cannot be learned", cursor.last, "put the ? on each link that is to be learned")
    if not isinstance(cursor.next, Call):
        raise cursor.wanted("a weight")
    name, numbers = cursor.call("a weight")
    if name.text in ("tri", "peak_tri"):
        if len(numbers) != 3 or sorted(numbers) != numbers:
            hint = "for example: tri(0.2, 0.3, 0.7)"
            raise error("tri takes its lowest, likeliest and highest value, in that order", cursor.last, hint)
        return Weight("tri" if name.text == "tri" else "peak_tri", tuple(numbers))
    if name.text == "normal":
        if len(numbers) != 2 or numbers[1] < 0:
            hint = "for example: normal(0.3, 0.05)"
            raise error("normal takes a mean, and a standard deviation of 0 or more", cursor.last, hint)
        return Weight("normal", tuple(numbers))
    raise error(
        f"{name.text} is not a kind of weight", name.span, one_of(name.text, ["tri", "peak_tri", "normal"])
    )
