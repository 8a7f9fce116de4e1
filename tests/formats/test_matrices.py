from itertools import permutations

import pytest

import cmlang
from cmlang.tables.writing import workbook_bytes
from tests.formats.support import refusal, warnings, weights, written

LINKS = {("rain", "crop"): 0.75, ("crop", "price"): -0.5, ("price", "crop"): 0.25}
HEADER, *ROWS = ",rain,crop,price", "rain,0,0.75,0", "crop,0,0,-0.5", "price,0,0.25,0"
CLEAN = "\n".join([HEADER, *ROWS])
QUIRKS = {
    "clean": CLEAN,
    "a label in the corner": "Concepts" + CLEAN,
    "a participant's number in the corner": "17" + CLEAN,
    "no corner, as R writes it": CLEAN[1:],
    "semicolons and points": "\ufeff" + CLEAN.replace(",", ";"),
    "semicolons and commas": CLEAN.replace(",", ";").replace(".", ","),
    "blanks for zero": ",rain,crop,price\nrain,,0.75,\ncrop,,,-0.5\nprice,,0.25",
    "a crossed diagonal": ",rain,crop,price\nrain,x,0.75,\ncrop,,x,-0.5\nprice,,0.25,x",
    "a wide used range": CLEAN.replace("\n", ",,\n") + ",,\n,,,,,\n",
    "a title and a note": f"Workshop 2\n\n{CLEAN}\n\nSource: our notes",
    "names in another case": CLEAN.replace(HEADER, ",Rain, CROP ,price"),
}


def load(tmp_path, text):
    return cmlang.load(written(tmp_path, "map.csv", text))


@pytest.mark.parametrize("quirk", QUIRKS)
def test_quirks_change_nothing(tmp_path, quirk):
    model = load(tmp_path, QUIRKS[quirk])
    assert weights(model) == LINKS
    assert model.warnings == ()


@pytest.mark.parametrize("rows", list(permutations(ROWS)))
def test_shuffling_rows_changes_nothing(tmp_path, rows):
    assert load(tmp_path, "\n".join([HEADER, *rows])).run().data == load(tmp_path, CLEAN).run().data


def test_numbered_concepts_are_matched_by_label(tmp_path):
    model = load(tmp_path, ",1,2,3\n3,1,0,0\n1,0,1,0\n2,0,0,-1")
    assert weights(model) == {("1", "2"): 1, ("2", "3"): -1, ("3", "1"): 1}


def test_a_column_that_is_no_concept_is_left_out(tmp_path):
    model = load(tmp_path, "\n".join([HEADER + ",external", *(row + ",true" for row in ROWS)]))
    assert weights(model) == LINKS
    assert "the column external is left out" in warnings(model)


def test_a_weight_of_five_is_used_and_pointed_out(tmp_path):
    model = load(tmp_path, CLEAN.replace("0.75", "5"))
    assert weights(model)["rain", "crop"] == 5
    assert "outside -1..1" in warnings(model)


def test_rows_without_labels_follow_the_columns(tmp_path):
    model = load(tmp_path, "\n".join(line.split(",", 1)[1] for line in CLEAN.splitlines()))
    assert weights(model) == LINKS
    assert "no labels" in warnings(model)


@pytest.mark.parametrize("beside", [["", "", "", ""], [",", "0,", "1,", "2,"], [",", "1,", "2,", "3,"]])
def test_weights_are_not_taken_for_labels(tmp_path, beside):
    lines = ["a,b,c", "0,1,0", "0,0,-1", "1,0,0"]
    model = load(tmp_path, "\n".join(map(str.__add__, beside, lines)))
    assert weights(model) == {("a", "b"): 1, ("b", "c"): -1, ("c", "a"): 1}


@pytest.mark.parametrize(
    "text", ["0,1\n1,0", "0,1,0\n0,0,-1\n1,0,0", ",a,b\n2,0,1\n1,0.5,0", ",weak\nweak,", "+,+\n+,+\n+,+"]
)
def test_rows_that_cannot_be_named_are_refused(tmp_path, text):
    assert "holds no map" in refusal(written(tmp_path, "map.csv", text))


def test_a_row_and_column_of_totals_are_no_concept(tmp_path):
    text = ",a,b,Total\na,0,0.25,0.25\nb,-0.5,0,-0.5\nTotal,-0.5,0.25,-0.25"
    model = load(tmp_path, text)
    assert weights(model) == {("a", "b"): 0.25, ("b", "a"): -0.5}
    assert "Total" in warnings(model)
    assert load(tmp_path, text.replace("0.25,0.25", "0.25,1")).concepts == ["a", "b", "Total"]


def test_a_concept_may_be_called_total(tmp_path):
    model = load(tmp_path, ",a,b,Total\na,0,0.001,0.004\nb,0.001,0,0\nTotal,,,")
    assert weights(model)["a", "Total"] == 0.004


def test_three_numbers_in_a_cell_run_at_the_middle_one(tmp_path):
    assert weights(load(tmp_path, CLEAN.replace("0.75", '"0.1, 0.75, 0.8"'))) == LINKS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.75", "much", '"much" is not a weight, for rain -> crop'),
        ("\nprice,", "\nprise,", "did you mean price?"),
        ("\nprice,", "\n,", "weights but no label"),
        ("\nprice,0,0.25,0", "", "the column price has weights, but no row"),
        ("0.75", "0,75", "more cells than the header"),
    ],
)
def test_what_could_give_a_wrong_link_is_refused(tmp_path, old, new, cause):
    assert cause in refusal(written(tmp_path, "map.csv", CLEAN.replace(old, new)))


@pytest.mark.parametrize("word", ["strong", "+", "0.2..0.4"])
def test_a_misspelt_row_of_words_is_named(tmp_path, word):
    text = f",rain,crop\nrian,,{word}\ncrop,{word},"
    assert "did you mean rain?" in refusal(written(tmp_path, "map.csv", text))


def test_words_beside_a_matrix_of_numbers_are_remarks(tmp_path):
    model = load(tmp_path, "\n".join([f"{HEADER},certainty", *(f"{row},high" for row in ROWS)]))
    assert weights(model) == LINKS
    assert "certainty is left out" in warnings(model)


@pytest.mark.parametrize("corner", [",", "", "Group,weak,strong\n,"])
def test_concepts_may_be_called_as_weights_are(tmp_path, corner):
    model = load(tmp_path, f"{corner}H,Low\nH,0,0.5\nLow,-1,0")
    assert weights(model) == {("H", "Low"): 0.5, ("Low", "H"): -1}


def cells(text):
    return [line.split(",") for line in text.splitlines()]


def test_a_row_shifted_by_a_comma_is_refused_with_its_cell(tmp_path):
    rows = [
        [None, "rain", "Corals, sponges", "price"],
        ["rain", 0, 0.75, 0],
        ["Corals", " sponges", 0.25, None],
        ["price", 0, 0.25, 0],
    ]
    message = refusal(written(tmp_path, "map.xlsx", workbook_bytes({"Original": rows})))
    assert '"Corals, sponges" was split at its comma' in message
    assert "B3" in message and "Original" in message


def test_sheets_are_listed_and_never_picked(tmp_path):
    """Every number here is stored as text."""
    sheets = {"First": cells(CLEAN.replace("0.75", "0.1")), "Second": cells(CLEAN)}
    path = written(tmp_path, "map.xlsx", workbook_bytes(sheets))
    assert all(word in refusal(path) for word in ("First", "Second", "--sheet"))
    assert weights(cmlang.load(path, sheet="Second")) == LINKS


def test_a_double_minus_among_signs_is_not_taken_for_a_blank(tmp_path):
    (tmp_path / "signs.csv").write_text(",a,b,c\na,,+,--\nb,-,,\nc,,+,\n")
    with pytest.raises(cmlang.CmError, match="cell D2"):
        cmlang.load(tmp_path / "signs.csv")


def test_a_last_row_without_a_label_or_a_link_is_still_a_concept(tmp_path):
    assert weights(load(tmp_path, "a,b\n0,0.5\nn/a,")) == {("a", "b"): 0.5}
