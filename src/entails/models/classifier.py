"""A Hugging Face sequence classifier as a judge."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from scipy.special import expit, softmax

from entails.models.batching import Batcher, longest_input
from entails.models.checkpoint import Checkpoint
from entails.models.judge import Texts, Verdicts
from entails.models.label_order import probed_labels, stated_labels
from entails.models.runner import Loadable, Runner, start
from entails.models.running import Running

_READS_FIRST_TOKEN_ONLY = {"bert", "camembert", "deberta", "deberta-v2", "electra", "roberta", "xlm-roberta"}


class Classifier(torch.nn.Module):
    """Token tensors to logits."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.train(transformer.training)

    def forward(self, **inputs: torch.Tensor) -> Any:
        with first_token_only(self.transformer):
            return self.transformer(**inputs).logits


@contextmanager
def first_token_only(model: Any) -> Iterator[None]:
    """Skip the last layer's work on tokens that the head never reads. Logits and gradients stay the same."""
    if model.config.model_type not in _READS_FIRST_TOKEN_ONLY:
        yield
        return
    after_attention = model.base_model.encoder.layer[-1].attention.output
    with after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states)):
        yield


class ClassifierJudge:
    def __init__(self, runner: Runner, labels: tuple[str, ...], *, exclusive: bool = True) -> None:
        self.name, self.labels, self.exclusive = runner.name, labels, exclusive
        self._runner = runner

    def judge(self, items: Sequence[Texts]) -> Verdicts:
        outputs, truncated = self._runner.run(items)
        logits = outputs.astype(np.float64)
        probabilities = softmax(logits, axis=1) if self.exclusive else expit(logits)
        return Verdicts.from_probabilities(probabilities, exclusive=self.exclusive, truncated=truncated)


def load_classifier(checkpoint: Checkpoint, labels: Sequence[str] | None, running: Running) -> ClassifierJudge:
    config, tokenizer = checkpoint.config(), checkpoint.tokenizer()
    model = Loadable(
        checkpoint.name,
        checkpoint.fingerprint,
        lambda: Classifier(checkpoint.classifier(config)),
        Batcher(tokenizer, longest_input(tokenizer, config)),
        width=config.num_labels,
        arity=2,
    )
    return named_judge(start(model, running), config, labels)


def named_judge(runner: Runner, config: Any, labels: Sequence[str] | None, *, probe: bool = True) -> ClassifierJudge:
    """A judge whose labels are known by name. A head that is not trained yet has nothing to ``probe``."""
    configured = tuple(str(config.id2label[index]) for index in range(config.num_labels))
    exclusive = config.problem_type != "multi_label_classification" and len(configured) > 1
    stated = stated_labels(runner.name, labels or configured, len(configured))
    judge = ClassifierJudge(runner, stated, exclusive=exclusive)
    if probe:
        judge.labels = probed_labels(
            runner.name, stated, bool(labels), lambda pairs: judge.judge(pairs).probabilities.argmax(axis=1).tolist()
        )
    return judge
