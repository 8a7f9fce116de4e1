"""Refuses texts with too many concepts or links. Counting takes a second, and parsing would take minutes."""

import re
from collections import deque
from itertools import islice

from cmlang import limits
from cmlang.diagnostics import CmError, Place, Source, Span, error
from cmlang.syntax.items import name_text

_NAME = r"`[^`\n]*+`|[^\s\x00-/:-@\[-^`{-\x7f]++"
_LIST = rf"(?:{_NAME})(?:[ \t]*+,\s*+(?:{_NAME})){{0,{limits.CONCEPTS}}}+"
_DECLARED = re.compile(rf"^[ \t]*+(?:layer [^\n#{{]*+\{{[ \t]*+)?concept[ \t]++({_LIST})", re.M)
_LINK = re.compile(r'^[^\n#"`=-]*+(?:`[^`\n]*+`[^\n#"`=-]*+)*+(?:->|=[>|]).*+', re.M)


def past_limit(
    most: int, what: str, place: Place, hint: str = "make several smaller models of it"
) -> CmError:
    return error(f"this takes the model past the limit of {most:,} {what}", place, hint)


class Census:
    """The files of one model. Their lines are counted only once a rough count has passed a limit."""

    def __init__(self) -> None:
        self._rough_concepts = self._rough_links = self._links = 0
        self._names: set[str] = set()
        self._concepts_due: deque[Source] = deque()
        self._links_due: deque[Source] = deque()

    def add(self, source: Source) -> None:
        self._concepts_due.append(source)
        self._links_due.append(source)
        self._rough_links += source.text.count(">") + source.text.count("|")
        while self._rough_links > limits.LINKS and self._links_due:
            self._count_links(self._links_due.popleft())
        self._rough_concepts += source.text.count("concept") + source.text.count(",")
        while self._rough_concepts > limits.CONCEPTS and self._concepts_due:
            self._count_concepts(self._concepts_due.popleft())

    def _count_links(self, source: Source) -> None:
        lines = islice(_LINK.finditer(source.text), limits.LINKS + 1 - self._links)
        for count, last in deque(enumerate(lines, start=1), maxlen=1):
            self._links += count
            if self._links > limits.LINKS:
                raise past_limit(limits.LINKS, "links", Span(source, *last.span()))

    def _count_concepts(self, source: Source) -> None:
        """By name, since a file may declare an included concept again."""
        names, each_name = self._names, re.compile(_NAME).findall
        for line in _DECLARED.finditer(source.text):
            if "," in line[1]:
                names.update(map(name_text, each_name(line[1])))
            else:  # in half the time
                names.add(name_text(line[1]))
            if len(names) > limits.CONCEPTS:
                raise past_limit(limits.CONCEPTS, "concepts", Span(source, *line.span()))
