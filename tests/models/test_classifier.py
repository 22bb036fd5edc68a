import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import NLI_MODEL, OBVIOUS, TINY_ENCODER, C, E, N
from huggingface_hub import snapshot_download
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import entails
from entails import ModelError, load_judge
from entails.models import runner
from entails.models.label_order import PROBES

PAIRS = [(row["premise"], row["hypothesis"]) for row in OBVIOUS] + list(PROBES)


@pytest.fixture(scope="module")
def reference():
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(NLI_MODEL),
        AutoTokenizer.from_pretrained(NLI_MODEL),
    )
    with torch.no_grad():
        return np.array(
            [model(**tokenizer(*pair, return_tensors="pt")).logits.softmax(1)[0].tolist() for pair in PAIRS]
        )


@pytest.fixture
def relabelled(tmp_path):
    """The real model's files, with other label names in its config."""

    def relabel(names):
        source = Path(snapshot_download(NLI_MODEL, allow_patterns=["*.json", "model.safetensors"]))
        for path in source.glob("*.*"):
            if path.name != "config.json":
                (tmp_path / path.name).symlink_to(path)
        config = json.loads((source / "config.json").read_text())
        config |= {"id2label": dict(enumerate(names)), "label2id": {name: i for i, name in enumerate(names)}}
        (tmp_path / "config.json").write_text(json.dumps(config))
        return tmp_path

    return relabel


@pytest.fixture
def untrained(tmp_path):
    def save(seed=0, **config):
        torch.manual_seed(seed)
        AutoModelForSequenceClassification.from_pretrained(TINY_ENCODER, **config).save_pretrained(tmp_path / "tiny")
        AutoTokenizer.from_pretrained(TINY_ENCODER).save_pretrained(tmp_path / "tiny")
        return tmp_path / "tiny"

    return save


@pytest.mark.parametrize(("options", "tolerance"), [({"backend": "torch"}, 1e-4), ({}, 1e-4), ({"fast": True}, 0.05)])
def test_every_runtime_matches_transformers_whatever_the_batch(options, tolerance, reference, messages):
    judge = load_judge(NLI_MODEL, cache=False, device="cpu", **options)
    together = judge.judge(PAIRS[::-1]).probabilities[::-1]
    alone = np.concatenate([judge.judge([pair]).probabilities for pair in PAIRS])
    assert judge.labels == (C, E, N)
    assert "does not export" not in messages.text
    np.testing.assert_allclose(together, reference, atol=tolerance)
    np.testing.assert_allclose(together, alone, atol=tolerance / 5)


def test_unnamed_labels_are_inferred_and_that_is_said(relabelled, messages):
    assert load_judge(relabelled(["LABEL_0", "LABEL_1", "LABEL_2"]), backend="torch").labels == (C, E, N)
    assert "Inferred the order contradiction, entailment, neutral" in messages.text


def test_a_config_that_the_probes_contradict_is_warned_of(relabelled, messages):
    assert load_judge(relabelled(["ENTAILMENT", "Neutral", "contradiction"]), backend="torch").labels == (E, N, C)
    assert "pass --labels contradiction,entailment,neutral" in messages.text


def test_a_real_two_label_model_never_says_contradiction(tmp_path):
    model = AutoModelForSequenceClassification.from_pretrained(NLI_MODEL)
    two_way = torch.nn.Linear(model.classifier.in_features, 2)
    two_way.load_state_dict(
        {name: torch.stack([p[0] + p[2], p[1]]) for name, p in model.classifier.state_dict().items()}
    )
    model.classifier, model.config.id2label, model.config.label2id = two_way, {0: "LABEL_0", 1: "LABEL_1"}, None
    model.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(NLI_MODEL).save_pretrained(tmp_path)
    rows = entails.predict(OBVIOUS, load_judge(tmp_path, backend="torch")).rows
    assert [row["label"] for row in rows] == [E, "not_entailment", "not_entailment"]
    assert C not in rows[2]


@pytest.mark.parametrize("outputs", [2, 3, 5])
def test_labels_that_cannot_be_inferred_are_asked_for(untrained, outputs):
    folder = untrained(num_labels=outputs)
    with pytest.raises(ModelError, match="--labels"):
        load_judge(folder, backend="torch")
    assert load_judge(folder, backend="torch", labels=list("ABCDE")[:outputs]).labels == tuple("abcde")[:outputs]


def test_truncation_is_counted_and_marked(untrained, messages):
    judge = load_judge(untrained(id2label=dict(enumerate([E, N, C]))))
    rows = [("word " * 600, "short"), ("short", "shorter")]
    assert [row.get("truncated") for row in entails.predict(rows, judge).rows] == [True, None]
    assert entails.audit(rows, judge).judges[""].truncated == 2
    assert "read only part of 2 input" in messages.text


def test_an_interrupted_run_resumes_and_other_weights_or_runtimes_do_not_share_scores(untrained, monkeypatch):
    scored, original = [], runner.Runner._score

    def counting(judge, items):
        if len(scored) == 4 and interrupting:
            raise KeyboardInterrupt
        scored.extend(items)
        return original(judge, items)

    def newly_scored(folder, **options):
        scored.clear()
        load_judge(folder, labels=["a", "b"], **options).judge(PAIRS + PAIRS)
        return len(scored)

    monkeypatch.setattr(runner, "_CHUNK", 2)
    monkeypatch.setattr(runner.Runner, "_score", counting)
    folder, interrupting = untrained(seed=7), True
    with pytest.raises(KeyboardInterrupt):
        newly_scored(folder)
    interrupting = False
    assert [newly_scored(folder), newly_scored(folder)] == [len(PAIRS) - 4, 0]
    assert newly_scored(folder, fast=True) == newly_scored(untrained(seed=8)) == len(PAIRS)


def test_a_damaged_cache_costs_only_time(untrained, monkeypatch, tmp_path, messages):
    monkeypatch.setenv("ENTAILS_CACHE", str(tmp_path / "cache"))
    folder = untrained()
    expected = load_judge(folder, labels=["a", "b"]).judge(PAIRS).probabilities
    load_judge(folder, labels=["a", "b"], backend="torch").judge(PAIRS)
    assert (entails.cache_info().scores, entails.cache_info().exports) == (2 * len(PAIRS), 1)
    for path in (tmp_path / "cache").glob("*/*"):
        path.write_bytes(b"damaged" * 1000)
    np.testing.assert_allclose(load_judge(folder, labels=["a", "b"]).judge(PAIRS).probabilities, expected, atol=1e-5)
    assert "not being cached" in messages.text
    entails.clear_cache()
    assert entails.cache_info().score_bytes == 0


def test_a_model_that_does_not_export_runs_on_pytorch(untrained, monkeypatch, messages):
    monkeypatch.setattr("entails.models.onnx_export._LARGEST_FILE", 1000)
    assert load_judge(untrained(seed=9), labels=["a", "b"], fast=True).judge(PAIRS).answered.all()
    assert "so it runs on PyTorch" in messages.text


def test_special_tokens_in_a_text_are_text(untrained):
    judge = load_judge(untrained(), labels=["a", "b"], backend="torch")
    spelt, spaced = judge.judge([("one [SEP] two",), ("one [ sep ] two",)]).probabilities
    assert spelt == pytest.approx(spaced)


def test_what_is_not_a_classifier_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a trained classifier"):
        load_judge(TINY_ENCODER)
    with pytest.raises(ModelError, match=r"no config\.json"):
        load_judge(tmp_path)
    with pytest.raises(ModelError, match="not available here"):
        load_judge(NLI_MODEL, device="abacus")


def test_a_model_without_its_tokenizer_is_refused(relabelled, untrained):
    for folder in (relabelled([C, E, N]), untrained()):
        for path in folder.glob("*.*"):
            if path.name not in ("config.json", "model.safetensors"):
                path.unlink()
        with pytest.raises(ModelError, match="no tokenizer files"):
            load_judge(folder, backend="torch")


def test_an_nli_model_that_fails_obvious_pairs_is_warned_of(untrained, messages):
    load_judge(untrained(id2label=dict(enumerate([E, N, C]))), backend="torch")
    assert "of 12 obvious pairs right" in messages.text
