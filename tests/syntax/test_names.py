import pytest

import cmlang
from cmlang.resolve.lines import USAGE
from cmlang.resolve.scenarios import GOAL_SETTINGS, MAP_SETTINGS

OTHER_WORDS = (
    "layer scenario goal in held bias after at by step cost data std tri sigmoid rises run e E1 inf nan"
)
WORDS = [*USAGE, *MAP_SETTINGS, *GOAL_SETTINGS, *OTHER_WORDS.split()]
NAMES = ["дождь", "Größe", "बारिश", "ฝนตก", "降雨", "مطر", "_x1", "`Fish stock (North)`", "`3 # {a} -> b`"]


@pytest.mark.parametrize("name", WORDS + NAMES)
def test_any_word_can_name_a_concept_a_term_and_a_block(name):
    result = cmlang.loads(f"""rule = dendritic
concept {name} = 2 in 0..9
concept x, y
term {name} = 3
{name} -> x : {name}
{name}, x -> y : 1
scenario {name} {{
  raise {name} by 1
  expect {name} rises
}}""").run()
    plain = name.strip("`")
    assert result.baseline["values"] == {plain: 2, "x": 6, "y": 8}
    assert result.blocks[plain]["values"]["y"] == 12
    assert result.ok


def test_names_are_compared_in_nfc_and_by_case():
    model = cmlang.loads("concept cafe\u0301, Café\n`café` -> Cafe\u0301 : 1", set={"cafe\u0301": 0.5})
    assert model.concepts == ["café", "Café"]
    assert model.run().baseline["values"]["café"] == 0.5


def test_strings_take_the_escapes_of_json():
    assert cmlang.loads(r'title = "a \"b\" \u00e9 \\ # c"').run().data["title"] == 'a "b" é \\ # c'
