import json
import os
import subprocess
import sys
import time

import pytest
import torch
from animals import GROUPS, LABELLED, QUICK
from helpers import LABELS, NLI_MODEL, OBVIOUS, TINY_ENCODER, C, E, N, answering, groups
from safetensors.torch import load_file

import entails
from entails import EntailsError, parse_rules
from entails.training.classifier_student import ClassifierStudent
from entails.training.collapse import collapse_warnings


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.fixture(scope="module")
def two_stage(tmp_path_factory):
    rates = {"label_learning_rate": 1e-3, "learning_rate": 5e-4, "weights": {"mirror": 1}}
    folder = tmp_path_factory.mktemp("trained")
    return entails.train(TINY_ENCODER, LABELLED, folder, unlabelled=GROUPS, steps=200, label_steps=80, **rates, **QUICK)


@pytest.fixture
def command(write, tmp_path):
    write("pairs.jsonl", LABELLED)
    write("groups.jsonl", GROUPS)
    config = write(
        "train.toml",
        f'model = "{TINY_ENCODER}"\ndata = "pairs.jsonl"\nunlabelled = ["groups.jsonl"]\nsteps = 60\nlabel-steps = 10\n'
        'save_every = 5\nbatch_size = 4\nunlabelled_batch_size = 1\nprecision = "fp32"\ndevice = "cpu"\n',
    )
    return lambda name: ["train", "--config", str(config), "-o", str(tmp_path / name)]


def test_rules_cut_violations_on_held_out_rows_and_keep_accuracy(two_stage):
    before, after = two_stage.before[0], two_stage.after[0]
    assert after.data.endswith("(held out)")
    assert before.rules["mirror"].tau > 0.9
    assert after.rules["mirror"].tau < 0.2
    assert min(before.accuracy, after.accuracy) > 0.9


def test_the_first_stage_uses_labels_alone_and_each_rules_loss_is_logged(two_stage):
    logged = {row["stage"]: set(row) - {"stage", "step"} for row in two_stage.history}
    assert logged["labels"] == {"annotation (labelled)"}
    assert logged["rules"] - logged["labels"] == {
        "mirror (labelled)",
        "mirror (unlabelled)",
        "transitivity (unlabelled)",
    }


def test_the_result_loads_everywhere_with_its_label_names(two_stage):
    from sentence_transformers import CrossEncoder
    from transformers import AutoModelForSequenceClassification

    folder, pairs = two_stage.output, [(row["premise"], row["hypothesis"]) for row in LABELLED[:3]]
    assert AutoModelForSequenceClassification.from_pretrained(folder).config.id2label == dict(enumerate(LABELS))
    assert CrossEncoder(str(folder)).predict(pairs).argmax(axis=1).tolist() == [0, 1, 2]
    assert [row["label"] for row in entails.predict(pairs, folder).rows] == list(LABELS)
    card = (folder / "README.md").read_text()
    assert f'base_model: "{TINY_ENCODER}"' in card
    assert f"| mirror τ | {two_stage.before[0].rules['mirror'].tau:.1%} |" in card
    assert json.loads((folder / "training.json").read_text())["version"] == 1
    assert not (folder / "unfinished").exists()


def test_an_existing_model_keeps_its_label_order_and_each_pair_is_encoded_once(tmp_path, monkeypatch):
    steps, original = [], ClassifierStudent.outputs
    monkeypatch.setattr(
        ClassifierStudent, "outputs", lambda *arguments: steps.append(arguments[2]) or original(*arguments)
    )
    entails.train(NLI_MODEL, OBVIOUS, tmp_path, unlabelled=GROUPS, steps=2, audit_sample=0, **QUICK)
    trained, anchored = (3 * 2 + 2 * 6,) * 2, (3, 3)
    assert [(len(items), len(set(items))) for items in steps] == [trained, anchored] * 2
    judge = entails.load_judge(tmp_path, backend="torch")
    assert (judge.labels, entails.audit(OBVIOUS, judge).accuracy) == ((C, E, N), 1)


def test_a_killed_run_resumes_to_the_same_weights(command, cli, tmp_path):
    process = subprocess.Popen([sys.executable, "-m", "entails", *command("killed")], stderr=subprocess.DEVNULL)
    while not (tmp_path / "killed/unfinished/rules/checkpoint-15").exists() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert process.wait() != 0

    changed = cli(*command("killed"), "--seed", 5)
    assert (changed.code, "unfinished run with a different" in changed.err) == (2, True)
    resumed = cli(*command("killed"))
    assert (resumed.code, "Resuming the rules stage" in resumed.err) == (0, True)
    assert cli(*command("whole")).code == 0
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"), atol=1e-6, rtol=0)


def test_two_processes_under_torchrun(command, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    loopback = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    arguments = [*torchrun, *loopback, "-m", "entails", *command("pair"), "--format", "json"]
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    finished = subprocess.run(arguments, capture_output=True, text=True, timeout=300, env=environment)
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout)["steps"] == 60
    assert entails.load_judge(tmp_path / "pair", backend="torch").labels == LABELS


def test_a_folder_is_never_overwritten_unasked(tmp_path):
    def run(**options):
        return entails.train(TINY_ENCODER, OBVIOUS, tmp_path, steps=2, **QUICK, **options)

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(EntailsError, match=r"holds other files, such as notes\.txt"):
        run(overwrite=True)
    (tmp_path / "notes.txt").unlink()
    run()
    first = weights(tmp_path)["classifier.weight"].clone()
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(EntailsError, match="--overwrite"):
        run()
    run(overwrite=True, seed=1)
    assert not torch.equal(first, weights(tmp_path)["classifier.weight"])
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stpes": 5}, "Did you mean 'steps'"),
        ({"steps": 0}, "whole number of at least 1"),
        ({"steps": 5, "label_steps": 6}, "more than steps"),
        ({"learning_rate": "fast"}, "a number above 0"),
        ({"logic": "fuzzy"}, "one of product"),
        ({"weights": {"miror": 1}}, "Did you mean 'mirror'"),
        ({"weights": {"mirror": -1}}, "at least 0"),
        ({"data": [OBVIOUS[0] | {"label": "maybe"}]}, "row 1: 'label' has the unknown label"),
        ({"data": [("no", "label")]}, "the data has no gold labels"),
        ({"unlabelled": groups(3, 1)}, "no group has 2 distinct texts"),
        ({"eval_data": "absent.csv"}, "absent.csv"),
    ],
)
def test_bad_options_and_data_fail_before_the_model_is_looked_for(tmp_path, options, message):
    with pytest.raises(EntailsError, match=message):
        entails.train(**{"model": "./absent", "data": OBVIOUS, "output": tmp_path / "out", **options})
    assert not (tmp_path / "out").exists()


def test_a_fixed_judge_of_another_label_set_teaches_through_a_rule(tmp_path):
    rules = parse_rules("labels pace: Fast, Slow\nlabels verb: Running, Other\nrule taught(t): Running(t) <-> Fast(t)")
    labelled = [{"text": "A jet flies.", "pace.label": "fast"}, {"text": "A snail crawls.", "pace.label": "slow"}]
    teacher = {"verb": lambda items: ["running" if "runs" in text else "other" for (text,) in items]}
    texts = [(row["text"],) for row in GROUPS]
    options = {"rules": rules, "judges": teacher, "steps": 60, "label_steps": 0, "learning_rate": 1e-3, "device": "cpu"}
    result = entails.train(TINY_ENCODER, labelled, tmp_path, unlabelled=texts, **options)
    assert "annotation (labelled)" in result.history[0]  # though the file has no rule about gold labels
    assert result.before[1].rules["taught"].violations > 0 == result.after[1].rules["taught"].violations


def test_a_collapse_to_neutral_is_warned_of():
    rows = [("a", "b"), ("c", "d")]
    lively, fair, mute = (
        entails.audit(rows, answering(table)) for table in ({"ab": C, "cd": E}, {"ab": C, "ba": C}, {})
    )
    assert list(collapse_warnings(lively, fair)) == []
    (warning,) = collapse_warnings(lively, mute)
    assert "neutral rose from 50% to 100%" in warning


def test_the_anchor_keeps_a_model_near_where_it_started(two_stage, tmp_path):
    all_neutral = [row | {"label": N} for row in LABELLED]

    def drift(anchor):
        options = {"steps": 20, "learning_rate": 1e-3, "audit_sample": 0}
        result = entails.train(two_stage.output, all_neutral, tmp_path / str(anchor), anchor=anchor, **options, **QUICK)
        return result.history[-1]["anchor (to the start)"]

    assert 0 < drift(10) < drift(1e-6) / 2
