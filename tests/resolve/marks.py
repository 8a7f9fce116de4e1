"""Models in which ‸ marks each place where a diagnostic must point."""

import pytest

import cmlang

MARK = "‸"


def marked_places(text):
    return [
        (number, len("".join(line.split(MARK)[:count])) + 1)
        for number, line in enumerate(text.split("\n"), start=1)
        for count in range(1, line.count(MARK) + 1)
    ]


def places(diagnostics):
    return [each.position()[1:] for each in diagnostics]


def errors_of(text, **options):
    with pytest.raises(cmlang.CmError) as caught:
        cmlang.loads(text.replace(MARK, ""), **options)
    return [each for each in caught.value.diagnostics if each.severity == "error"]


def assert_one(found, text, words, hint):
    assert places(found) == marked_places(text), "\n".join(map(str, found))
    assert words in found[0].message
    assert hint in found[0].hint
