"""What the output says where a model's doubt is gone, or shared between weights."""

import pytest
from click.testing import CliRunner

import cmlang
from cmlang.cli import cm

ROWS = "a,b,c\n1,2,4.1\n2,1,4.8\n3,5,11.3\n4,3,10.9\n5,7,16.6\n6,5,17.2\n7,8,22.4\n8,7,22.7\n"
MAP = 'rule = dendritic\ndata rows = "rows.csv"\nconcept a = 4\nconcept b = 3\n'
LEARNED = f"{MAP}concept c = 11\na, b -> c : ?\n"
STATED = f"{MAP}concept c = 11\na, b -> c : 2\n"
NETWORK = f"{MAP}concept c by line\nregression line {{ predict c from a, b }}\n"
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


@pytest.mark.parametrize("model", [STATED, NETWORK], ids=["numbers", "network"])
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


def test_pruning_names_the_links_and_the_error_that_it_drops(output):
    text = output("prune m.cm --top 1 -o less.cm", LEARNED, line="")
    assert "Gone: b -> c." in text
    assert "no longer allow for their error" in text
    assert "their error" not in output("prune m.cm --top 1", STATED)


@pytest.mark.parametrize("line", [SURE, "vary confidence = 50%, 95%"])
def test_pruning_keeps_the_error_on_which_a_confidence_rests(output, line):
    assert "Gone: b -> c." in output("prune m.cm --top 1 -o less.cm", LEARNED, line)
    assert output("run less.cm up") == output("run m.cm up", f"{LEARNED}prune top 1\n", line)
    assert "not tested" not in output("run less.cm up")


def test_a_pruning_that_cannot_keep_that_error_is_refused(output):
    output("check m.cm", LEARNED)
    with pytest.raises(cmlang.CmError, match="would lose the error of the learned weights"):
        cmlang.load("m.cm").prune(within=100, on="c")


def test_a_weight_of_0_keeps_the_error_of_the_rest(output):
    assert "confirms the 95%" in output("run m.cm up", f"{LEARNED}b -> c : 0\n")


def test_the_figure_of_links_says_that_learned_weights_move_together(output, tmp_path):
    output("report m.cm", LEARNED, "lever b step 0..1 cost 0.1")
    assert "move together, so a bar is not" in (tmp_path / "m.html").read_text()


def test_a_fit_says_that_a_network_takes_the_place_of_its_links(output):
    assert "A network gives c, so" in output("fit m.cm", f"{NETWORK}a, b -> c : ?\n")
    assert "A network gives" not in output("fit m.cm", LEARNED)
