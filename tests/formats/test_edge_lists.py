"""Lists of links, as people and their tools write them."""

import numpy as np
import pandas
import pytest

import cmlang
from cmlang import CmError
from cmlang.diagnostics import Report
from cmlang.formats.reading import read_maps
from cmlang.formats.selection import Selection
from tests.formats.support import refusal, written
from tests.tables.samples import write_ods, write_text, write_xlsx

LINKS = [("Rain", "Crop yield", 0.6), ("Crop yield", "Income", 0.75), ("Income", "Rain", -0.25)]
HEADER = "from,to,weight\n"


def read(path):
    report = Report()
    [map] = read_maps(path, Selection(), report)
    report.stop_on_errors()
    return map


def links(path):
    return [row[:3] for row in read(path).links.rows()]


def warnings(path):
    return [warning.message for warning in cmlang.load(path).warnings]


def listing(header, row, footer=""):
    rows = (
        row.format(*link, n=n, size=abs(link[2]), sign="+-"[link[2] < 0]) for n, link in enumerate(LINKS, 1)
    )
    return "\n".join([header, *rows, footer])


FORMS = {
    "plain": listing("from,to,weight", "{},{},{}"),
    "other words and order": listing("STRENGTH,Effect,Cause", "{2},{1},{0}"),
    "gephi": listing("Source,Target,Type,Id,Weight", "{},{},Directed,{n},{}"),
    "write.csv": listing('"","from","to","weight"', '"{n}","{}","{}",{}'),
    "write.csv2": listing('"";"from";"to";"weight"', '"{n}";"{}";"{}";{}').replace(".", ","),
    "write.table": listing('"from"\t"to"\t"weight"', '"{n}"\t"{}"\t"{}"\t{}'),
    "size and sign": listing("from,to,polarity,strength", "{},{},{sign},{size}"),
    "signed twice": listing("from,to,sign,weight", "{},{},{sign},{}"),
    "one other column": listing("from,to,impact", "{},{},{}"),
    "title and notes": listing("Workshop map\n\nfrom,to,weight", "{},{},{}", "\nSource: a workshop, in May"),
    "units": listing("from,to,weight\n,,-1 to 1", "{},{},{}"),
    "padded": listing("from , to , weight", " {} , {} , {} "),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_list(tmp_path, form):
    path = write_text(tmp_path, FORMS[form])
    assert links(path) == LINKS
    assert not warnings(path)


@pytest.mark.parametrize("header", ["Ursache,Wirkung,Gewicht", ""])
def test_columns_known_by_their_order_get_a_warning(tmp_path, header):
    path = write_text(tmp_path, listing(header, "{},{},{}"))
    assert links(path) == LINKS
    assert warnings(path) == ["these columns are read as cause, effect and weight"]


def test_what_pandas_writes(tmp_path):
    frame = pandas.DataFrame(LINKS, columns=["source", "target", "weight"])
    frame.to_csv(tmp_path / "a.csv")
    frame.to_excel(tmp_path / "a.xlsx")
    assert links(tmp_path / "a.csv") == links(tmp_path / "a.xlsx") == LINKS


@pytest.mark.parametrize(
    ("cell", "weight"),
    [
        *[
            ("+", "+"),
            ("−", "-"),
            ("opposite", "-"),
            ("H+", 1),
            ("m-", -0.62),
            ("no effect", 0),
            ("40%", 0.4),
        ],
        *[
            ("Strong", "strong"),
            ("-VH", "-very_strong"),
            ("weak negative", "-weak"),
            ("0.2..0.4", "0.2..0.4"),
        ],
        *[(cell, "peak_tri(0.1, 0.2, 0.6)") for cell in ("0.1, 0.2, 0.6", "(0.1,0.2,0.6)", "0,1; 0,2; 0,6")],
    ],
)
def test_spellings_of_weights(tmp_path, cell, weight):
    assert links(write_text(tmp_path, f'{HEADER}a,b,"{cell}"\nb,c,0.5\n')) == [
        ("a", "b", weight),
        ("b", "c", 0.5),
    ]


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("from,to,sign\na,b,+\nb,c,-", ["+", "-"]),
        ("from,to,sign\na,b,1\nb,c,-1", ["+", "-"]),
        ("from,to,weight\na,b,-\nb,c,-", ["-", "-"]),
        ("from,to,weight\na,b,0.5\nb,c,-", [0.5, 0]),
        ("from,to,sign,weight\na,b,-,strong\nb,c,-,", ["-strong", "-"]),
        ('from,to,sign,weight\na,b,-,"0.1, 0.2, 0.6"', ["peak_tri(-0.6, -0.2, -0.1)"]),
        ("from,to,low,mid,high\na,b,0.1,0.2,0.6", ["peak_tri(0.1, 0.2, 0.6)"]),
        ("from,to,sign,low,mid,high\na,b,-,0.1,0.2,0.6", ["peak_tri(-0.6, -0.2, -0.1)"]),
        ("from,to,min,max\na,b,-0.4,-0.2", ["-0.4..-0.2"]),
    ],
)
def test_signs_and_triangles(tmp_path, text, weights):
    assert read(write_text(tmp_path, text)).links.weights == weights


@pytest.mark.parametrize("name", ["Total", "# of visitors", "Source: wells", "Water quality"])
@pytest.mark.parametrize("weight", [0.5, "strong"])
def test_a_link_is_never_taken_for_a_note(tmp_path, name, weight):
    path = write_text(tmp_path, f"from,to,weight,note\na,b,0.1,why\n\n{name},b,{weight},\n")
    assert links(path) == [("a", "b", 0.1), (name, "b", weight)]


@pytest.mark.parametrize("again", ["RAIN", "Rain.", "Ｒａｉｎ"])
def test_a_name_typed_another_way_is_one_concept(tmp_path, again):
    path = write_text(tmp_path, f"{HEADER}Rain,b,0.1\nb,{again},0.2\n")
    assert links(path) == [("Rain", "b", 0.1), ("b", "Rain", 0.2)]
    assert [message.endswith("is taken to be Rain") for message in warnings(path)] == [True]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,b,5", "outside -1..1"), ("a,b,0.1\nb,c,n/a", "1 link with no weight"), ("", "has no links")],
)
def test_doubtful_lists_get_a_warning(tmp_path, rows, message):
    [warning] = warnings(write_text(tmp_path, HEADER + rows))
    assert message in warning


@pytest.mark.parametrize(
    ("text", "message", "cell"),
    [
        (HEADER + "a,b,0.1\nb,c,about 3", "is not a weight", "C3"),
        (HEADER + "a,,0.1", "lacks one of its ends", "B2"),
        (HEADER + "a,b,0.1\nFish, wild,b,0.2", "more cells than the header", "D3"),
        (HEADER + "1,2,0,5\n2,3,0,7", "more cells than the header", "D2"),
        (HEADER + "a,b,0.1\na,b,0.2", "given twice", "A3"),
        ("from,to\na,b", "has no weights", "A1"),
        ("from,to,sign\na,b,maybe", "is not a sign", "C2"),
        ("from,to,sign,weight\na,b,+,-0.5", "its sign is positive", "D2"),
        ("from,to,low,mid,high\na,b,0.3,0.2,0.6", "from the lowest to the highest", "C2"),
        ("from,to,weight,delay\na,b,0.1,1.5", "a delay is a whole number", "D2"),
        ("from,to,weight,direction\na,b,0.1,undirected", "what causes what", "D2"),
    ],
)
def test_faults_name_their_cell(tmp_path, text, message, cell):
    with pytest.raises(CmError, match=rf"table.csv:.*{message}.*\(cell {cell}\)"):
        cmlang.load(write_text(tmp_path, text))


@pytest.mark.parametrize(("write", "name"), [(write_xlsx, "kumu.xlsx"), (write_ods, "kumu.ods")])
def test_kumus_workbook(tmp_path, write, name):
    elements = [["Label", "Type", "Description"], ["Alone"], ["Rain", "Weather", "In spring"], ["Crop"]]
    connections = [
        ["From", "To", "Direction", "Type", "Description", "Delay"],
        ["rain", "Crop", "directed", "+"],
        ["Crop", "Pests", "mutual", "-", "both ways", 2],
    ]
    map = read(write(tmp_path / name, Elements=elements, Connections=connections))
    assert [concept.name for concept in map.concepts] == ["Alone", "Rain", "Crop", "Pests"]
    assert map.concepts[1].options == {"group": "Weather", "note": "In spring"}
    assert list(map.links.rows()) == [
        ("Rain", "Crop", "+", 0, False, None),
        ("Crop", "Pests", "-", 2, False, "both ways"),
        ("Pests", "Crop", "-", 2, False, "both ways"),
    ]
    assert map.links.place(2, "line").locate().detail == 'sheet "Connections", cell A3'


def test_links_between_ids(tmp_path):
    nodes = [["Id", "Label", "X", "Y"], [1, "Rain", 10, 20], [2, "Crop"]]
    edges = [["Source", "Target", "Weight"], [1, 2, 0.5]]
    path = write_xlsx(tmp_path / "a.xlsx", Nodes=nodes, Edges=edges)
    assert links(path) == [("Rain", "Crop", 0.5)]
    assert [concept.options for concept in read(path).concepts] == [{"position": (10, 20)}, {}]
    with pytest.raises(CmError, match='sheet "Edges", cell B3'):
        cmlang.load(write_xlsx(path, Nodes=nodes, Edges=[*edges, [2, 3, 0.5]]))


def test_a_sheet_of_concepts_keeps_like_names_apart(tmp_path):
    edges = [["from", "to", "weight"], ["AIDS", "aids", 0.5]]
    path = write_xlsx(tmp_path / "a.xlsx", Concepts=[["name"], ["AIDS"], ["aids"]], Links=edges)
    assert links(path) == [("AIDS", "aids", 0.5)]


def test_a_run_agrees_with_a_bare_loop(tmp_path):
    random = np.random.default_rng(3)
    weights = random.uniform(-0.3, 0.3, (40, 40)).round(3) * (1 - np.eye(40))
    pairs = random.permutation(np.argwhere(weights))
    text = HEADER + "".join(f"c{cause},c{effect},{weights[cause, effect]}\n" for cause, effect in pairs)
    state = np.zeros(40)
    for _ in range(200):
        state = 1 / (1 + np.exp(-state @ weights))
    values = cmlang.load(write_text(tmp_path, text)).run().baseline["values"]
    assert list(values) == [f"c{end}" for end in dict.fromkeys(pairs.ravel().tolist())]
    assert [values[f"c{at}"] for at in range(40)] == pytest.approx(state, abs=1e-6)


def test_a_small_matrix_of_words_is_not_taken_for_a_list(tmp_path):
    path = write_text(tmp_path, "cause of,Rain,Crop\nRain,none,0.5\nCrop,weak,0\n")
    assert links(path) == [("Rain", "Crop", 0.5), ("Crop", "Rain", "weak")]


def test_a_guessed_list_whose_rows_are_all_notes_is_refused(tmp_path):
    assert "only notes, and no link" in refusal(written(tmp_path, "map.csv", ",a,b,c\n,,unit,\n* note,x,0"))
