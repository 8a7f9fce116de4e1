"""A line of any block in one spelling, so that layout, comments and 0.50 for 0.5 make no difference."""

from collections.abc import Iterator, Sequence

from cmlang.formats.cm_text import link_line
from cmlang.syntax import tree
from cmlang.text import link_text, literal, quoted, spell

# Clauses in which every name after the subject starts an option. Options come in any order.
_WITH_OPTIONS = ("lever", "raise")
_OPTION_ORDER = {word: at for at, word in enumerate("by in step total cost upkeep whole at".split())}


def item_text(item: tree.Item) -> str:
    match item:
        case tree.Name():
            return spell(item.text)
        case tree.Number():
            return literal(item.value) + "%" * item.percent
        case tree.Range():
            return f"{item_text(item.low)}..{item_text(item.high)}"
        case tree.String():
            return quoted(item.value)
        case tree.SignedName():
            return "-" * (item.sign < 0) + item_text(item.name)
        case tree.Path():
            return ".".join(map(item_text, item.parts))
        case tree.Pair():
            return f"({_joined(item.items)})"
        case tree.Call():
            return item_text(item.name) + item_text(item.arguments)
    return item.text


def _joined(items: Sequence[tree.Item]) -> str:
    return "".join(text if text == "," else f" {text}" for text in map(item_text, items)).lstrip()


def _options_in_order(items: Sequence[tree.Item]) -> list[tree.Item]:
    options: list[list[tree.Item]] = [[]]
    for item in items:
        options += [[]] * isinstance(item, tree.Name)
        options[-1].append(item)
    options = sorted(filter(None, options), key=lambda each: _OPTION_ORDER.get(item_text(each[0]), -1))
    return [item for option in options for item in option]


def _link(line: tree.Link) -> tuple[str, str]:
    """As `link_line` writes it. The weight follows the colon, and may be a term called `after`."""
    sources, targets = (", ".join(sorted(map(item_text, end))) for end in (line.sources, line.targets))
    weight, delay, feedback, note = list[tree.Item](), "", "", ""
    items = iter(line.items)
    for item in items:
        text = item_text(item)
        if len(weight) == 1 or not (text in ("after", "feedback") or isinstance(item, tree.String)):
            weight.append(item)
        elif text == "after":
            steps = item_text(next(items, item))
            delay = f" after {steps}" * (steps != "0")
        elif text == "feedback":
            feedback = " feedback"
        else:
            note = f" {text}"
    written = f"{sources} {line.arrow.text} {targets} {_joined(weight)}".rstrip()
    return f"{sources} -> {targets}{delay}", written + delay + feedback + note


def stated(line: tree.Statement) -> Iterator[tuple[str, str]]:
    """What each fact of the line is about, and its text."""
    match line:
        case tree.Setting():
            yield line.name.text, f"{spell(line.name.text)} = {_joined(line.items)}"
        case tree.Clause():
            first, rest = line.items[:1], line.items[1:]
            options = _options_in_order(rest) if line.word.text in _WITH_OPTIONS else rest
            yield _joined([line.word, *first]), _joined([line.word, *first, *options])
        case tree.Link():
            yield _link(line)
        case tree.LinkRows():
            weights = (each if isinstance(each, float | int) else item_text(each) for each in line.weights)
            columns = line.sources, line.targets, weights, line.delays, line.feedback, line.notes
            for row in zip(*columns, strict=True):
                yield link_text(row[0], row[1], row[3]), link_line(*row)
