import subprocess
import sys

import pytest
from helpers import EXAMPLES, NLI_MODEL, OBVIOUS, C, E, N, prediction

import entails

ONE_WAY = [prediction("a", "b", 0.0, 0.1, 0.9), prediction("b", "a", 0.0, 0.6, 0.4)]


def test_help_and_import_load_no_heavy_library():
    script = (
        "import sys, entails.cli.main\n"
        "try: entails.cli.main.main(['audit', '--help'])\n"
        "finally: print('loaded', {'torch', 'numba', 'transformers'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.endswith("loaded set()\n")


def test_every_public_name_exists():
    assert sorted(getattr(entails, name).__name__ for name in entails.__all__) == sorted(entails.__all__)


def test_predict_gives_one_row_per_input_in_order(cli, write):
    rows = cli("predict", write("pairs.jsonl", [*OBVIOUS, OBVIOUS[0] | {"label": "-"}])).rows
    assert [(row["label"], row["gold"]) for row in rows] == [(E, E), (N, N), (C, C), (E, None)]
    assert set(rows[0]) == {"premise", "hypothesis", "label", E, N, C, "gold"}
    assert rows[0][E] + rows[0][N] + rows[0][C] == pytest.approx(1)


def test_predict_takes_two_sentences(cli):
    rows = cli("predict", "The door is open.", "The door is shut.", "--both-orders").rows
    assert [(row["premise"], row["label"]) for row in rows] == [("The door is open.", C), ("The door is shut.", C)]


def test_the_demo_predicts_repairs_and_audits_clean(cli, tmp_path):
    direct = cli("audit", EXAMPLES / "captions.csv", "--model", NLI_MODEL, "--all", "--format", "json")
    assert (direct.code, direct.json["rules"]["mirror"]["instances"]) == (0, 160)
    assert 0.3 < direct.json["rules"]["mirror"]["tau"] < 0.8
    saved, repaired = tmp_path / "saved.csv", tmp_path / "repaired.jsonl.gz"
    assert cli("predict", EXAMPLES / "captions.csv", "-o", saved).code == 0
    assert (
        cli("audit", saved, "--format", "json").json["rules"]["mirror"]["tau"] == direct.json["rules"]["mirror"]["tau"]
    )
    assert cli("repair", saved, "-o", repaired).code == 0
    after = cli("audit", EXAMPLES / "captions.csv", "--predictions", repaired, "--format", "json").json["rules"]
    assert (after["mirror"]["violations"], after["transitivity"]["violations"]) == (0, 0)


def test_several_models_side_by_side(cli, write):
    models = ["--model", NLI_MODEL, "--labels", "auto", "--model", NLI_MODEL, "--labels", f"{E},{N},{C}"]
    result = cli("audit", write("pairs.jsonl", OBVIOUS), *models, "--format", "json")
    assert [model["accuracy"] for model in result.json["models"].values()] == [1, 0]
    assert "behaves like" in result.err


@pytest.mark.parametrize(
    ("rows", "options", "code"),
    [
        (ONE_WAY, [], 0),
        (ONE_WAY, ["--fail-above", "mirror=0.5"], 1),
        (ONE_WAY, ["--fail-above", "mirror=100%"], 0),
        (ONE_WAY, ["--fail-above", "transitivity=0.5"], 3),
        (ONE_WAY[:1], [], 3),
        (ONE_WAY, ["--fail-above", "miror=0.5"], 2),
        (ONE_WAY, ["--fail-above", "mirror=30"], 2),
        (ONE_WAY, ["--fail-above", "mirror"], 2),
        (ONE_WAY, ["--sample", "5", "--all"], 2),
        (ONE_WAY, ["--column", "lable=label"], 2),
        (ONE_WAY, ["--rules", "absent.rules"], 2),
        ([{"question": "a"}], [], 2),
    ],
)
def test_audit_exit_codes(cli, write, rows, options, code):
    result = cli("audit", write("saved.jsonl", rows), *options)
    assert result.code == code
    assert (result.out == "" and result.err.startswith("error: ")) == (code == 2)


def test_a_file_given_as_its_own_predictions_is_not_its_own_gold(cli, write):
    path = write("labels.csv", "premise,hypothesis,label\na,b,neutral\nb,a,contradiction\n")
    result = cli("audit", path, "--predictions", path, "--format", "json").json
    assert (result["accuracy"], result["rules"]["mirror"]["tau"]) == (None, 1)


def test_an_input_is_never_overwritten_by_a_report(cli, write):
    path = write("saved.jsonl", ONE_WAY)
    before = path.read_bytes()
    assert (cli("audit", path, "-o", path).code, path.read_bytes()) == (2, before)


def test_escape_codes_and_markup_reach_the_terminal_as_text(cli, write):
    text = "\x1b[2J[bold]x[/bold]\x9b"
    path = write("saved.jsonl", [prediction(text, "b", 0, 0, 1), prediction("b", text, 0, 1, 0)])
    assert "\\u001b[2J[bold]x[/bold]\\u009b" in cli("audit", path).out
    repaired = cli("repair", path)
    assert not {"\x1b", "\x9b"} & set(repaired.out + repaired.err)
    assert repaired.rows[0]["premise"] == text


def test_repair_reads_a_european_spreadsheet_and_lists_its_changes(cli, write, tmp_path):
    path = write("saved.csv", "Premise;Hypothesis;Entailment;Neutral;Contradiction\na;b;0;0,1;0,9\nb;a;0%;60%;40%\n")
    result = cli("repair", path, "--report", tmp_path / "report.json")
    assert [(row["label"], row.get("was"), row["Neutral"]) for row in result.rows] == [(C, None, 0.1), (C, N, 0.6)]
    assert "line 3: neutral → contradiction" in result.err
    assert '"was": "neutral"' in (tmp_path / "report.json").read_text()


def test_cache_info_and_clear(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ENTAILS_CACHE", str(tmp_path))
    (tmp_path / "mine.txt").write_text("not the cache's")
    cli("predict", "a", "b", "--backend", "torch")
    assert cli("cache", "info", "--format", "json").json["scores"] > 0
    assert cli("cache", "clear").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_chosen_column_applies_to_each_file_that_has_it(cli, write):
    data = write("data.csv", "q,answer\na,b\n")
    columns = ["--column", "premise=q", "--column", "hypothesis=answer", "--format", "json"]
    for saved in (write("a.jsonl", ONE_WAY), write("b.csv", "q,answer,label\na,b,c\nb,a,n\n")):
        assert cli("audit", data, "--predictions", saved, *columns).json["rules"]["mirror"]["tau"] == 1


def test_unlabelled_flags_stay_unlabelled_through_a_csv_file(cli, write, tmp_path):
    rules = write("pets.rules", "flags Pet, Dog\nrule r(t): Dog(t) -> Pet(t)")
    saved = write("a.jsonl", [{"text": t, "pet": 0.9, "dog": 0.1, "gold": g} for t, g in (("a", ["pet"]), ("b", None))])
    cli("repair", saved, "--rules", rules, "-o", tmp_path / "b.csv")
    assert cli("audit", tmp_path / "b.csv", "--rules", rules, "--format", "json").json["accuracy"] == 1
