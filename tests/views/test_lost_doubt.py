"""What the output says where a model's doubt is gone, or shared between weights."""

import pytest
from click.testing import CliRunner

import cmlang
from cmlang.cli import cm
from cmlang.studies.results import runs_of

ROWS = "a,b,c\n1,2,4.1\n2,1,4.8\n3,5,11.3\n4,3,10.9\n5,7,16.6\n6,5,17.2\n7,8,22.4\n8,7,22.7\n"
MAP = 'rule = dendritic\ndata rows = "rows.csv"\nconcept a = 4\nconcept b = 3\n'
LEARNED = f"{MAP}concept c = 11\na, b -> c : ?\n"
STATED = f"{MAP}concept c = 11\na, b -> c : 2\n"
NETWORK = f"{MAP}concept c by line\nregression line {{ predict c from a, b }}\n"
MLP = f"{MAP}concept c by line\nmlp line {{\npredict c from a, b\nhidden = 0\nvalidate = 0\n}}\n"
SURE = "confidence = 95%"


@pytest.fixture
def output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text(ROWS)

    def run(command, model=None, line=SURE):
        if model:
            goal = f"goal up {{\nreach c >= 15\nlever a step 0..4\n{line}\n}}\n"
            (tmp_path / "m.cm").write_text(model + goal)
        result = CliRunner().invoke(cm, command.split())
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    return run


@pytest.mark.parametrize("model", [STATED, MLP], ids=["numbers", "network"])
@pytest.mark.parametrize("line", [SURE, "vary confidence = 50%, 95%"])
def test_no_chance_is_claimed_where_nothing_is_drawn(output, model, line):
    text = output("run m.cm up", model, line)
    assert "confidence is not tested" in text
    assert "100%" not in text


def test_the_report_claims_no_chance_either(output, tmp_path):
    output("report m.cm", STATED)
    page = (tmp_path / "m.html").read_text()
    assert "confidence is not tested" in page
    assert "chance of meeting" not in page


@pytest.mark.parametrize(("line", "options"), [(SURE, ""), (SURE, "--samples 0"), ("", "")])
def test_learned_weights_give_a_chance(output, line, options):
    text = output(f"run m.cm up {options}", LEARNED, line)
    assert "chance of meeting" in text
    assert "not tested" not in text


@pytest.mark.parametrize("line", ["", SURE, "vary confidence = 50%, 95%"])
@pytest.mark.parametrize("choice", ["--top 1", "--below 0.5", "--within 0.01 --on c"])
def test_pruning_keeps_the_error_of_learned_weights(output, tmp_path, line, choice):
    assert "Gone: b -> c." in output(f"prune m.cm {choice} -o less.cm", LEARNED, line)
    (tmp_path / "m.cm").write_text((tmp_path / "m.cm").read_text() + "prune top 1\n")
    assert output("run less.cm") == output("run m.cm")
    assert "fit" in runs_of(cmlang.load("less.cm").run().blocks["up"])[0]["draws"]["sources"]


@pytest.mark.parametrize(("most", "left"), [(0.1, ["a", "b"]), (1.5, ["a"]), (100, [])])
def test_learned_links_go_while_a_result_stays_within_its_limit(output, most, left):
    """The rows follow c = 2a + b, so each raise of 1 moves c by about that weight."""
    text = LEARNED + "scenario s { raise a by 1 }\nscenario t { raise b by 1 }\n"
    data = cmlang.loads(text).prune(within=most, on="c").data
    assert data["model"].startswith(text)
    assert list(cmlang.loads(data["model"]).to_pandas()["from"]) == left
    assert data["difference"] == pytest.approx(2 - len(left), abs=0.2)
    assert data["difference"] <= min(most, data["bound"])


@pytest.mark.parametrize(
    "model",
    [
        LEARNED,
        LEARNED.replace('data rows = "rows.csv"', 'data rows {\n  file = "rows.csv"\n}'),
        NETWORK,
        'panel all { use "p?.cm" }\n',
    ],
    ids=["line", "block", "network", "panel"],
)
def test_a_pruned_model_finds_its_files_from_another_folder(output, tmp_path, model):
    for weight in (1, 2):
        (tmp_path / f"p{weight}.cm").write_text(f"{STATED}a -> c : {weight}\nb -> c : 0.1\n")
    (tmp_path / "out").mkdir()
    for file in ("less.cm", "out/less.cm"):
        assert "afresh" not in output(f"prune m.cm --top 1 -o {file}", model, line="")
    assert output("run out/less.cm up") == output("run less.cm up")


def test_a_pruned_survey_keeps_its_members(output, tmp_path):
    (tmp_path / "asked.csv").write_text("a -> c (+),b -> c (+)\nVH,VL\nM,VL\nH,L\n")
    assert "Gone: b -> c." in output("prune asked.csv --top 1 -o less.cm")
    assert cmlang.load("less.cm").run().baseline["draws"]["sources"] == ["panel"]


def test_a_weight_of_0_keeps_the_error_of_the_rest(output):
    assert "confirms the 95%" in output("run m.cm up", f"{LEARNED}b -> c : 0\n")


def test_the_figure_of_links_says_that_learned_weights_move_together(output, tmp_path):
    output("report m.cm", LEARNED, "lever b step 0..1 cost 0.1")
    assert "move together, so a bar is not" in (tmp_path / "m.html").read_text()


def test_a_fit_says_that_a_network_takes_the_place_of_its_links(output):
    assert "A network gives c, so" in output("fit m.cm", f"{NETWORK}a, b -> c : ?\n")
    assert "A network gives" not in output("fit m.cm", LEARNED)
