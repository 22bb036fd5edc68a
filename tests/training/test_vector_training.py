import json

import numpy as np
import pytest
import torch
from animals import ACTIONS, GROUPS, LABELLED, QUICK
from helpers import LABELS, TINY_ENCODER, C, E, N
from safetensors.torch import load_file

import entails
from entails import EntailsError
from entails.evaluation.corpus import Corpus
from entails.training import vector_student
from entails.training.auxiliary import unrelated_pairs
from entails.training.vector_student import VectorStudent

SHORT = QUICK | {"audit_sample": 0, "batch_size": 24}
TEXTS = ["The old dog runs.", "The wet cat never sleeps at night."]


def on_labels(model, folder, steps, data=LABELLED, **options):
    return entails.train(model, data, folder, steps=steps, label_steps=steps, **SHORT | options)


@pytest.fixture
def bilstm(write):
    words = ["the", "old", "small", "brown", "wet", "dog", "cat", "fox", "horse", "never", "for", "fun", "at", "night"]
    vectors = np.random.default_rng(0).normal(0, 0.5, (30, 12)).round(3)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words + ACTIONS, vectors, strict=False)]
    return {"word_vectors": write("glove.txt", "\n".join(lines)), "dimensions": 24, "label_learning_rate": 5e-4}


def test_a_transformer_learns_the_task_and_has_a_card(tiny_vectors):
    assert entails.evaluate(LABELLED, tiny_vectors).accuracy > 0.9
    assert "library_name: sentence-transformers" in (tiny_vectors / "README.md").read_text()
    assert "2_Dense/model.safetensors" in json.loads((tiny_vectors / "training.json").read_text())["files"]


@pytest.mark.parametrize(
    "options",
    [
        {"head": "scores"},
        {"head": "scores", "form": "probabilities"},
        {"head": "hm", "pooling": "attention"},
        {"head": "scores", "form": "probabilities", "scores": [E, C]},
        {"head": "concat"},
        {"head": "random"},
    ],
    ids=str,
)
def test_each_head_learns_on_a_bilstm_and_is_saved_as_it_was_audited(options, bilstm, tmp_path):
    result = on_labels(
        "bilstm", tmp_path / "m", 70, eval_data=LABELLED, audit_sample=len(LABELLED), **bilstm, **options
    )
    assert entails.evaluate(LABELLED, result.output).accuracy == pytest.approx(result.after[0].accuracy)
    assert result.after[0].accuracy > 0.7  # the commonest label has half


@pytest.mark.parametrize("source", ["file", "model"])
def test_a_bilstm_loads_in_sentence_transformers(source, bilstm, tmp_path):
    from sentence_transformers import SentenceTransformer

    from_model = {"word_vectors": TINY_ENCODER, "word_dimensions": 10} if source == "model" else {}
    folder = on_labels("bilstm", tmp_path / "m", 2, **bilstm | from_model).output
    np.testing.assert_allclose(
        SentenceTransformer(str(folder)).encode(TEXTS), entails.load_vectors(folder).encode(TEXTS), atol=1e-4
    )


def test_rule_losses_train_a_vector_model(bilstm, tmp_path):
    options = {"head": "scores", "learning_rate": 5e-4, "weights": {"mirror": 2}, "batch_size": 24}
    result = entails.train(
        "bilstm", LABELLED, tmp_path / "m", unlabelled=GROUPS, steps=140, label_steps=70, **QUICK | bilstm | options
    )
    assert result.after[0].rules["mirror"].violations < result.before[0].rules["mirror"].violations / 2


def test_a_teacher_is_followed_by_label_name(bilstm, tmp_path):
    teacher = entails.load_judge(lambda pairs: [[0.98, 0.01, 0.01]] * len(pairs), labels=[C, E, N])
    folder = on_labels("bilstm", tmp_path / "m", 40, teacher=teacher, teacher_weight=20, **bilstm).output
    assert {row["label"] for row in entails.predict(LABELLED, folder)} == {C}


def test_unrelated_pairs_come_from_rows_that_share_no_topic_or_text():
    rows = [
        {
            "premise": f"{topic} {number // 2}",
            "hypothesis": f"{topic} {number // 2} {number}",
            "topic": topic.strip("-"),
        }
        for topic in ("scenes", "law", "-")
        for number in range(6)
    ]
    corpus = Corpus(entails.read_table(rows), entails.load_rules("nli"))
    pairs = [
        [text.split() for text in pair]
        for seed in range(20)
        for pair in unrelated_pairs([(corpus, row) for row in range(len(rows))], np.random.default_rng(seed))
    ]
    assert {a[0] for a, b in pairs if a[0] == b[0]} == {"-"}
    assert all(a[:2] != b[:2] for a, b in pairs)


def test_training_goes_on_from_a_saved_model_and_fixed_layers_stay(tiny_vectors, tmp_path):
    extras = {"unrelated": 1, "meaning": 1, "freeze_layers": 1, "learning_rate": 1e-6}
    result = entails.train(tiny_vectors, LABELLED, tmp_path, steps=2, log_every=1, **SHORT, **extras)
    assert {"unrelated (labelled)", "meaning (labelled)", "anchor (to the start)"} <= result.history[0].keys()
    before, after = (load_file(folder / "model.safetensors") for folder in (tiny_vectors, tmp_path))
    assert {name.split(".")[2] for name in before if not before[name].equal(after[name])} == {"1"}
    vectors = [entails.load_vectors(folder, backend="torch").encode(TEXTS) for folder in (tiny_vectors, tmp_path)]
    np.testing.assert_allclose(*vectors, atol=0.1)
    assert result.history[0]["anchor (to the start)"] < 1e-6  # the head's standardisation has not moved


def test_an_interrupted_run_resumes_to_the_same_model(bilstm, tmp_path, monkeypatch):
    options, calls, original = {"save_every": 4, "unrelated": 0.5, **bilstm}, iter(range(10)), VectorStudent.outputs
    on_labels("bilstm", tmp_path / "whole", 12, **options)

    def failing(*arguments):
        if next(calls, None) == 9:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(VectorStudent, "outputs", failing)
    with pytest.raises(KeyboardInterrupt):
        on_labels("bilstm", tmp_path / "cut", 12, **options)
    on_labels("bilstm", tmp_path / "cut", 12, **options)
    for name in ("head.safetensors", "1_LSTM/model.safetensors"):
        torch.testing.assert_close(load_file(tmp_path / "cut" / name), load_file(tmp_path / "whole" / name))


def test_the_command_trains_a_subset_of_the_scores_and_overwrites_another_kind(cli, write, bilstm, tmp_path):
    on_labels("bilstm", tmp_path / "m", 1, **bilstm)
    flags = ["--head", "scores", "--scores", "contradiction,entailment", "--dimensions", 8, "--steps", 2, "--overwrite"]
    assert (
        cli(
            "train", "--model", TINY_ENCODER, "--data", write("d.jsonl", LABELLED[:9]), "-o", tmp_path / "m", *flags
        ).code
        == 0
    )
    weights = entails.load_vectors(tmp_path / "m", backend="torch").head_weights()
    assert {label: list(row) for label, row in weights.items()} == {label: [E, C, "bias"] for label in LABELS}
    assert not (tmp_path / "m" / "1_LSTM").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": 7}, "even number"),
        ({"scores": ["cosine"]}, "one of entailment"),
        ({"head": "symmetric", "labels": ["yes", "no"]}, "Choose --head scores"),
        ({"word_vectors": "glove.txt"}, "for the BiLSTM"),
        ({"head": "hm", "scores": [E]}, "does not use"),
        ({"meaning": 1}, "needs a head"),
        ({"head": "hm", "freeze_layers": 2}, "at most 1"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message, tmp_path):
    with pytest.raises(EntailsError, match=message):
        on_labels(TINY_ENCODER, tmp_path, 1, **options)


def test_a_trained_model_keeps_its_shape(tiny_vectors, tmp_path):
    with pytest.raises(EntailsError, match="dimensions cannot change"):
        entails.train(tiny_vectors, LABELLED, tmp_path, dimensions=64, **SHORT)


def test_products_that_start_at_zero_are_tempered_until_they_are_probabilities(bilstm, tmp_path, monkeypatch):
    monkeypatch.setitem(vector_student._SCALES, ("bilstm", "probabilities"), (16.0, -2.0))
    options = bilstm | {"head": "scores", "form": "probabilities", "scores": [E, C], "dimensions": 128}
    short, long = (on_labels("bilstm", tmp_path / str(steps), steps, **options) for steps in (1, 100))
    assert ("still tempered" in short.warnings[0], long.warnings) == (True, ())
    pairs = [[row[role] for row in LABELLED] for role in ("premise", "hypothesis")]
    before, after = (entails.load_vectors(run.output).scores(*pairs).entailment.mean() for run in (short, long))
    assert before < 1e-6 < 0.01 < after
