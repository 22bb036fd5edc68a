"""A vector model to train: a saved one, or a new head on a transformer or a BiLSTM."""

import hashlib
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from entails._errors import EntailsError, ModelError
from entails.logic.labels import CONTRADICTION, ENTAILMENT, NLI_LABELS, canonical
from entails.logic.rules import LabelSet
from entails.models.batching import Batcher, longest_input
from entails.models.checkpoint import Checkpoint
from entails.models.judge import Judge, Texts
from entails.models.runner import Runner
from entails.models.torch_runtime import TorchRuntime, device_of, tensors
from entails.models.vector import storage, word_vectors
from entails.models.vector.architecture import BILSTM, SCORE_HEADS, SCORES, Architecture
from entails.models.vector.encoders import BiLstmEncoder, Encoder, TransformerEncoder
from entails.models.vector.heads import Head, LinearHead, head_for
from entails.models.vector.model import VectorModel, for_judging
from entails.training.settings import Settings
from entails.training.student import Origin, Outputs, Student, in_given_order, prepare, shortened
from entails.vectors.scores import compatibility_terms, entailment_terms

# The gain and the shift that make features into log-odds, by encoder and form. An LSTM's states lie within 1 of 0, and
# need more gain. As probabilities, the products need features that are few and sure.
_SCALES = {
    ("transformer", "logs"): (4.0, -4.0),
    ("transformer", "probabilities"): (4.0, -7.0),
    (BILSTM, "logs"): (8.0, -3.0),
    (BILSTM, "probabilities"): (32.0, -8.0),
}
# Adam moves a weight by about the rate in a step, and the few weights of a linear head must travel far.
_LINEAR_HEAD_FACTOR = 5
_UNFINISHED_TEMPERING = 0.5


class _Network(nn.Module):
    def __init__(self, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, batches: list[dict[str, Tensor]], pairs: Tensor) -> tuple[Tensor | None, ...]:
        vectors = torch.cat([self.encoder(**inputs) for inputs in batches]).to(next(self.head.parameters()).dtype)
        premises, hypotheses = vectors[pairs[:, 0]], vectors[pairs[:, 1]]
        logits = self.head(premises, hypotheses)
        strain, self.head.strain = self.head.strain, None
        self.head.last_strain = 0.0 if strain is None else strain.max().item()
        return logits, strain, premises, hypotheses


class VectorStudent(Student):
    @property
    def scored(self) -> tuple[str, ...]:
        shape = self.model.encoder.architecture
        return tuple(name for name in (ENTAILMENT, CONTRADICTION) if name in shape.scores and shape.head in SCORE_HEADS)

    def outputs(self, model: Any, items: Sequence[Texts]) -> Outputs:
        device, encoder = device_of(self.model), self.model.encoder
        position = {text: at for at, text in enumerate(dict.fromkeys(text for item in items for text in item))}
        packs = isinstance(encoder, TransformerEncoder) and encoder.packs and torch.is_grad_enabled()
        budget = 32_768 if packs or device.type != "cpu" else 800
        batches, cut = self.batcher.batches([(text,) for text in position], budget)
        pairs = torch.tensor([[position[item[0]], position[item[-1]]] for item in items])
        logits, strain, premises, hypotheses = model(
            [tensors(batch.inputs, device) for batch in batches], in_given_order(batches, device)[pairs.to(device)]
        )
        evidence = {
            ENTAILMENT: lambda: entailment_terms(premises, hypotheses).sum(dim=-1),
            CONTRADICTION: lambda: -compatibility_terms(premises, hypotheses).sum(dim=-1),
        }
        truncated = int(cut[pairs.numpy()].any(axis=1).sum())
        return Outputs(
            logits, truncated, {label: score for label, score in evidence.items() if label in self.scored}, strain
        )

    def as_judge(self, name: str) -> Judge:
        encoder = self.model.encoder.eval()
        runner = Runner(name, TorchRuntime(encoder), self.whole_inputs, encoder.architecture.dimensions)
        return VectorModel(runner, for_judging(deepcopy(self.model.head)), encoder.architecture, lambda: encoder, None)

    def warnings(self) -> tuple[str, ...]:
        if self.model.head.last_strain < _UNFINISHED_TEMPERING:
            return ()
        return (
            "The products were still tempered when training ended, so the model may be poor. Train for more steps.",
        )

    def save(self, folder: Path) -> None:
        storage.save(self.model.encoder, self.model.head, self.batcher.tokenizer, folder)

    def settle(self) -> None:
        self.model.head.settled = True

    def rate_factors(self, new_layers: float) -> dict[str, float]:
        head = new_layers * (_LINEAR_HEAD_FACTOR if isinstance(self.model.head, LinearHead) else 1)
        return {
            name: head if name.startswith("head.") else new_layers
            for name, _ in self.model.named_parameters()
            if not name.startswith("encoder.transformer.")
        }


def bilstm_origin(settings: Settings) -> Origin:
    source = settings.word_vectors or word_vectors.DEFAULT_WORD_VECTORS
    if not Path(source).is_file():
        checkpoint = Checkpoint.find(source)
        return Origin(BILSTM, checkpoint.fingerprint, checkpoint, plain=True)
    with Path(source).open("rb") as stream:
        return Origin(BILSTM, hashlib.file_digest(stream, "sha256").hexdigest(), None, plain=True)


def load_vector_student(
    origin: Origin, label_set: LabelSet, judges: Mapping[str, Judge], settings: Settings
) -> Student:
    if not label_set.exclusive:
        raise ModelError("A vector model gives one label to a pair. Declare the labels with 'labels', not 'flags'.")
    if origin.plain:
        shape = _architecture(origin, label_set, settings)
        (batcher, encoder), head = _new_encoder(origin, shape, settings), head_for(shape)
    else:
        assert origin.checkpoint
        stored = storage.Stored(origin.checkpoint)
        _refuse_changes(stored, settings)
        batcher, encoder, head = stored.batcher(), stored.encoder(), stored.head()
    if isinstance(encoder, TransformerEncoder):
        prepare(encoder.transformer, settings, freeze_by_default=True)
    else:
        encoder.words.requires_grad_(settings.freeze_embeddings is False)
    batcher.tokenizer.model_max_length = batcher.max_length
    batcher = Batcher(batcher.tokenizer, min(settings.max_length, batcher.max_length))
    return VectorStudent(_Network(encoder, head), batcher, label_set.name, encoder.architecture.labels, True, judges)


def _architecture(origin: Origin, label_set: LabelSet, settings: Settings) -> Architecture:
    recurrent, head = origin.name == BILSTM, settings.head or SCORE_HEADS[0]
    labels = tuple(map(canonical, settings.labels or label_set.labels))
    scores = tuple(name for name in SCORES if name in settings.scores) or SCORES
    if head == "symmetric":
        if {*labels} != {*NLI_LABELS}:
            raise ModelError(f"The symmetric head decides between {', '.join(NLI_LABELS)}. Choose --head scores.")
        if scores == ("neutral",):
            raise ModelError("The symmetric head needs more than the neutral score. Add contradiction to 'scores'.")
        labels = NLI_LABELS
    if head not in SCORE_HEADS and (settings.scores or settings.form):
        raise EntailsError(f"The head {head} does not use the scores. Drop 'scores' and 'form', or use --head scores.")
    dimensions = settings.dimensions or (1024 if recurrent else 512)
    if dimensions % 2:
        raise EntailsError(f"dimensions is {dimensions}. Give an even number: each feature is known true or false.")
    encoder, form = BILSTM if recurrent else "transformer", settings.form or "logs"
    gain, shift = _SCALES[encoder, form] if head in SCORE_HEADS else (1.0, 0.0)
    return Architecture(
        encoder=encoder,
        pooling=settings.pooling or "max",
        dimensions=dimensions,
        gain=gain,
        shift=shift,
        head=head,
        scores=scores,
        form=form,
        labels=labels,
    )


def _new_encoder(origin: Origin, shape: Architecture, settings: Settings) -> tuple[Batcher, Encoder]:
    checkpoint = origin.checkpoint
    if shape.encoder == BILSTM:
        tokenizer, vectors = (
            word_vectors.from_model(checkpoint, settings.word_dimensions)
            if checkpoint
            else word_vectors.from_file(Path(str(settings.word_vectors)), settings.encoding)
        )
        return Batcher(tokenizer, longest_input(tokenizer, None)), BiLstmEncoder(shape, vectors)
    assert checkpoint
    config, tokenizer = shortened(checkpoint, settings), checkpoint.tokenizer()
    return Batcher(tokenizer, longest_input(tokenizer, config)), TransformerEncoder(shape, checkpoint.encoder(config))


def _refuse_changes(stored: storage.Stored, settings: Settings) -> None:
    for name in [*(field.name for field in fields(Architecture)), "layers"]:
        wanted, present = getattr(settings, name, None), getattr(stored.architecture, name, None)
        if wanted and (set(wanted) != set(present or ()) if isinstance(wanted, list | tuple) else wanted != present):
            raise ModelError(
                f"{stored.checkpoint.name} is trained, so its {name} cannot change. "
                "Drop that option, or start from a plain encoder."
            )
