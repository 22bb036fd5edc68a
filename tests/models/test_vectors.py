import itertools
import json
import shutil

import numpy as np
import pytest
import torch
from animals import LABELLED
from helpers import EXAMPLES, NLI_MODEL, OBVIOUS, TINY_ENCODER, C, E, N, literal_scores

import entails
from entails import DataError, ModelError
from entails.models.batching import Batcher
from entails.models.checkpoint import Checkpoint
from entails.models.runner import Runner
from entails.models.torch_runtime import tensors
from entails.models.vector import word_vectors
from entails.models.vector.architecture import SCORES, Architecture
from entails.models.vector.encoders import BiLstmEncoder, TransformerEncoder
from entails.models.vector.heads import head_for

TEXTS = ["A dog runs.", "No.", "The old brown horse never swims in the cold river at night, whatever [SEP] says."]


def shaped(**changes):
    usual = {"encoder": "transformer", "pooling": "max", "dimensions": 8, "gain": 4, "shift": -4, "head": "scores"}
    return Architecture(**usual | changes)


def scrambled(head):
    with torch.no_grad():
        for tensor in (head.weight, head.bias, head.mean):
            tensor.normal_()
    return head.double().requires_grad_(False)


@pytest.mark.parametrize("count", range(1, 6))
def test_the_head_has_three_parameters_for_each_score_and_three_more(count):
    assert sum(p.numel() for p in head_for(shaped(scores=SCORES[:count])).parameters()) == 3 * count + 3


@pytest.mark.parametrize("form", ["probabilities", "logs"])
def test_the_head_is_one_linear_layer_on_the_literal_scores(form):
    head, (premises, hypotheses) = scrambled(head_for(shaped(form=form))), torch.randn(2, 7, 8).double() - 2
    scores = literal_scores(premises, hypotheses)
    if form == "logs":
        scores |= {E: np.log(scores[E]), C: -np.log(1 - scores[C])}
    weight, bias = head.folded()
    with torch.no_grad():
        np.testing.assert_allclose(
            head(premises, hypotheses), np.stack(list(scores.values()), 1) @ weight.T.numpy() + bias.numpy()
        )


@pytest.mark.parametrize(("kind", "mirrors"), [("symmetric", True), ("scores", False)])
def test_whatever_its_weights_the_symmetric_head_keeps_the_mirror_rule(kind, mirrors):
    torch.manual_seed(0)
    broken = contradictions = 0
    for _ in range(20):
        head, (a, b) = scrambled(head_for(shaped(head=kind))), 3 * torch.randn(2, 200, 8).double()
        with torch.no_grad():
            forward, backward = (head.decide(head(*pair)) == 2 for pair in ((a, b), (b, a)))
        broken, contradictions = broken + (forward != backward).sum(), contradictions + forward.sum()
    assert contradictions > 100
    assert (broken == 0) == mirrors


@pytest.mark.parametrize("pooling", ["max", "mean", "cls", "attention"])
@pytest.mark.parametrize("kind", ["transformer", "bilstm"])
def test_a_vector_does_not_depend_on_padding_or_packing(kind, pooling):
    base, shape = Checkpoint.find(TINY_ENCODER), shaped(pooling=pooling)
    batcher = Batcher(base.tokenizer(), 64)
    if kind == "bilstm":
        encoder = BiLstmEncoder(shape, torch.randn(len(batcher.tokenizer), 5))
    else:
        encoder = TransformerEncoder(shape, base.encoder(base.config()))
    together, alone = (
        [tensors(b.inputs, "cpu") for b in batcher.batches([(t,) for t in TEXTS * 4], n)[0]] for n in (999, 1)
    )
    with torch.no_grad():
        expected = torch.cat([encoder(**inputs) for inputs in alone])
        torch.testing.assert_close(encoder(**together[0]), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(encoder(**together[0]), expected, atol=1e-4, rtol=0)


def test_word_vectors_from_a_file(write):
    tokenizer, vectors = word_vectors.from_file(
        write("w.vec", "\ufeff3 2\r\ndog 1 2 \r\n\r\n. . . 3 4\r\nruns 5 6e0\r\n")
    )
    assert vectors[tokenizer("Dog runs, fast")["input_ids"][1:-1]].tolist() == [[1, 2], [5, 6], [0, 0], [0, 0]]


@pytest.mark.parametrize("line", ["cat 0.1", "cat 0.1 0.2 0.3", "cat 0,1 0,2", "cat nan 0.2", "0.1 0.2"])
def test_a_bad_line_of_word_vectors_is_named(write, line):
    with pytest.raises(DataError, match=r"w\.txt, line 2"):
        word_vectors.from_file(write("w.txt", f"dog 0.1 0.2\n{line}\n"))


def test_the_bundled_model_is_small_and_its_base_is_pinned():
    folder = Checkpoint.find("vectors").file("")
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 25e6
    assert len(Checkpoint.find("vectors").vector_config["base"].partition("@")[2]) == 40


def test_the_bundled_model_labels_plain_pairs(bundled):
    unrelated = ["The API returns JSON.", "My aunt never eats fish.", "Taxes rose sharply in 1990.", "A dog runs."]
    assert entails.evaluate(OBVIOUS, bundled).accuracy == 1
    assert {row["label"] for row in entails.predict(list(itertools.permutations(unrelated, 2)), bundled)} == {N}


def test_every_command_takes_it(cli, tmp_path):
    mirror = cli("audit", EXAMPLES / "captions.csv", "--model", "vectors", "--all", "--format", "json").json["rules"][
        "mirror"
    ]
    assert (mirror["violations"], mirror["applicable"] > 0) == (0, True)
    assert cli("predict", EXAMPLES / "captions.csv", "--model", "vectors", "-o", tmp_path / "p.jsonl").code == 0
    assert len(cli("repair", tmp_path / "p.jsonl").rows) == 160


@pytest.mark.parametrize(("options", "tolerance"), [({}, 1e-3), ({"fast": True}, 1.0)])
def test_onnx_gives_the_vectors_of_pytorch(tiny_vectors, options, tolerance, messages):
    expected = entails.load_vectors(tiny_vectors, backend="torch").encode(TEXTS)
    np.testing.assert_allclose(entails.load_vectors(tiny_vectors, **options).encode(TEXTS), expected, atol=tolerance)
    assert "does not export" not in messages.text


def test_a_saved_copy_gives_the_same_vectors_here_and_in_sentence_transformers(bundled, tmp_path):
    from sentence_transformers import SentenceTransformer

    bundled.save(tmp_path / "copy")
    for copy in (entails.load_vectors(tmp_path / "copy", backend="torch"), SentenceTransformer(str(tmp_path / "copy"))):
        np.testing.assert_allclose(copy.encode(TEXTS[:2]), bundled.encode(TEXTS[:2]), atol=2e-3)
    with pytest.raises(entails.EntailsError, match="in use"):
        bundled.save(tmp_path / "copy")


def test_scores_of_pairs_and_of_all_pairs_from_texts_or_vectors(bundled):
    vectors, matrix = bundled.encode(TEXTS), bundled.all_scores(TEXTS)
    assert (vectors.shape, bundled.encode(TEXTS[0]).shape, bundled.encode([]).shape) == ((3, 512), (512,), (0, 512))
    np.testing.assert_allclose(bundled.scores(TEXTS[0], TEXTS).log_entailment, matrix.log_entailment[0], rtol=1e-4)
    np.testing.assert_allclose(bundled.scores(vectors, TEXTS).difference, 0, atol=1e-6)
    with pytest.raises(DataError, match="3 premises and 2 hypotheses"):
        bundled.scores(TEXTS, TEXTS[:2])


def test_an_explanation_adds_up_and_names_the_words(bundled):
    found = bundled.explain("A man is sleeping.", "A woman is sleeping.", features=512)
    assert found.label == C
    assert sum(feature.cost for feature in found.unsupported) == pytest.approx(-found.scores.log_entailment)
    assert sum(feature.cost for feature in found.clashes) == pytest.approx(-found.scores.log_compatibility)
    assert all(clash.premise.value != clash.hypothesis.value for clash in found.clashes)
    assert "woman" in [feature.hypothesis.word for feature in found.unsupported[:3]]
    assert json.loads(json.dumps(found.to_dict()))["scores"].keys() >= {*SCORES}


def test_each_text_is_encoded_once_and_then_cached(tiny_vectors, monkeypatch):
    encoded, original = [], Runner._score
    monkeypatch.setattr(Runner, "_score", lambda self, items: encoded.extend(items) or original(self, items))
    texts = [f"Cached text {number}." for number in range(5)]
    for _ in range(2):
        entails.predict(list(itertools.permutations(texts, 2)), tiny_vectors)
    assert sorted(encoded) == [(text,) for text in texts]


def test_truncation_is_reported(tiny_vectors, messages):
    model = entails.load_vectors(tiny_vectors, max_length=8)
    assert model.judge([(TEXTS[0], TEXTS[1]), (TEXTS[0], TEXTS[2])]).truncated.tolist() == [False, True]
    model.encode(TEXTS)
    assert "only part of 1 text" in messages.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", "A dog runs, fast.\r\nNo.\r\n"),
        ("t.txt", "id\tText\n1\tA dog runs, fast.\n2\tNo.\n"),
        ("t.csv", 'sentence\n"A dog runs, fast."\nNo.\n'),
        ("t.jsonl", [{"text": "A dog runs, fast."}, {"text": "No."}]),
    ],
)
def test_embed_writes_a_row_for_each_text(cli, write, tiny_vectors, tmp_path, name, content):
    assert cli("embed", write(name, content), "--model", tiny_vectors, "-o", tmp_path / "v.npy").code == 0
    expected = entails.load_vectors(tiny_vectors).encode(["A dog runs, fast.", "No."])
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), expected)


def test_embed_refuses_what_it_cannot_do(cli, write, tmp_path):
    texts, target = write("t.txt", "A dog runs.\n"), tmp_path / "v.npy"
    assert "not a vector model" in cli("embed", texts, "--model", NLI_MODEL, "-o", target).err
    assert "--column text=NAME" in cli("embed", write("pairs.jsonl", LABELLED[:2]), "-o", target).err
    assert "ends in .npy" in cli("embed", texts, "-o", tmp_path / "v.csv").err
    assert not target.exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"version": 2, "new": 1}, "Upgrade entails"),
        ({"head": "magic"}, "config.json cannot be used"),
        ({"dimensions": "many"}, "config.json cannot be used"),
        ({"dimensions": 64}, "cannot be used"),
        ("head.safetensors", "head.safetensors cannot be used"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tiny_vectors, tmp_path, damage, message):
    folder = shutil.copytree(tiny_vectors, tmp_path / "copy")
    config = json.loads((folder / "config.json").read_text())
    if isinstance(damage, str):
        (folder / damage).write_text("cut")
    else:
        (folder / "config.json").write_text(
            json.dumps(config | {"entails_vectors": config["entails_vectors"] | damage})
        )
    with pytest.raises(ModelError, match=message):
        entails.load_vectors(folder, backend="torch")
