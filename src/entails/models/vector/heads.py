"""Two vectors to the logits of a label: the paper's layer over the scores, a symmetric form of it, and baselines."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from entails.logic.labels import CONTRADICTION, ENTAILMENT, NEUTRAL
from entails.models.vector.architecture import Architecture
from entails.vectors.scores import LogScores, entailment_terms, log_scores, not_both

_MOMENTUM = 0.02
_USUAL_LOGS = (-2.0, -1.0)  # the lowest mean log of each product that training leaves untempered
_HIDDEN_UNITS = 512
_RANDOM_FEATURES = 5
_CONVERSE, _STRONGER, _WEAKER = "converse", "stronger entailment", "weaker entailment"
_RELATED = "related"
_ONE_SIDED = (ENTAILMENT, NEUTRAL, _CONVERSE)


class Head(nn.Module):
    strain: Tensor | None = None
    """A loss that the last training pass asks for, besides those on its logits."""
    last_strain = 0.0

    def decide(self, logits: Tensor) -> Tensor:
        return logits.argmax(dim=-1)


class LinearHead(Head):
    """One linear layer over a few inputs.

    Raw scores differ in scale a thousandfold, and gradient descent stalls on them. So the layer learns on standardised
    inputs, and :meth:`folded` puts their mean and spread into its weights.
    """

    mean: Tensor
    variance: Tensor
    floor: Tensor
    connected: Tensor
    updates: Tensor

    def __init__(self, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        self.settled = False  # then the mean and the spread stay as they are
        self.weight = nn.Parameter(torch.zeros(len(outputs), len(inputs)))
        self.bias = nn.Parameter(torch.zeros(len(outputs)))
        self.register_buffer("mean", torch.zeros(len(inputs)))
        self.register_buffer("variance", torch.ones(len(inputs)))
        self.register_buffer("updates", torch.zeros(()))
        # Neutral can be 0 in batch after batch, and must not then be magnified when it is not.
        floor = torch.tensor([1e-2 if name == NEUTRAL else 1e-10 for name in inputs])
        self.register_buffer("floor", floor, persistent=False)
        self.register_buffer("connected", torch.ones_like(self.weight), persistent=False)

    def features(self, premise: Tensor, hypothesis: Tensor) -> Tensor:
        raise NotImplementedError

    def folded(self) -> tuple[Tensor, Tensor]:
        return self._folded(self.mean, self.variance)

    def _folded(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        weight = self.weight * self.connected / (variance + self.floor).sqrt()
        return weight, self.bias - (weight * mean).sum(dim=-1)

    def forward(self, premise: Tensor, hypothesis: Tensor) -> Tensor:
        return self.logits(self.features(premise, hypothesis))

    def logits(self, features: Tensor) -> Tensor:
        mean, variance = self.mean, self.variance
        # The trainer switches dropout by the training flag, so that cannot say whether this is training.
        if torch.is_grad_enabled() and len(features) > 1 and not self.settled:
            variance, mean = torch.var_mean(features, dim=0)
            with torch.no_grad():
                share = (1 / self.updates.add_(1)).clamp(min=_MOMENTUM)
                self.mean.lerp_(mean, share)
                self.variance.lerp_(variance, share)
        weight, bias = self._folded(mean, variance)
        return (features[..., None, :] * weight).sum(dim=-1) + bias


class ScoreHead(LinearHead):
    """With all five scores and three labels, this has the paper's 18 parameters."""

    def __init__(self, architecture: Architecture, more: tuple[str, ...] = (), outputs: tuple[str, ...] = ()) -> None:
        super().__init__((*architecture.scores, *more), outputs or architecture.labels)
        self._logs = architecture.form == "logs"
        # Starting each score on its own label's side is what gives the scores their meaning.
        for name in {ENTAILMENT, CONTRADICTION} & {*self.inputs} & {*self.outputs}:
            self.weight.data[self.outputs.index(name), self.inputs.index(name)] = 0.5

    def features(self, premise: Tensor, hypothesis: Tensor) -> Tensor:
        converse = entailment_terms(hypothesis, premise).sum(dim=-1) if _CONVERSE in self.inputs else None
        scores = log_scores(premise, hypothesis)
        if self._logs or not torch.is_grad_enabled():
            return self.chosen(scores, converse)
        # A product of hundreds of factors starts at 0, with no gradient. So in training its log is divided by whatever
        # brings it into range, and the strain drives that temperature down to 1, where the scores are the true ones.
        logs = (scores.log_entailment, scores.log_compatibility)
        temperatures = [(log.mean() / usual).clamp(min=1) for log, usual in zip(logs, _USUAL_LOGS, strict=True)]
        used = ({name, NEUTRAL} & {*self.inputs} for name in (ENTAILMENT, CONTRADICTION))
        self.strain = torch.stack([heat.log() * bool(names) for heat, names in zip(temperatures, used, strict=True)])
        tempered = LogScores(logs[0] / temperatures[0], logs[1] / temperatures[1], *scores[2:])
        return self.chosen(tempered, None if converse is None else converse / temperatures[0])

    def chosen(self, scores: LogScores, converse: Tensor | None) -> Tensor:
        """The head's inputs. ``converse`` is the log entailment of the swapped pair."""
        found = {
            ENTAILMENT: scores.log_entailment if self._logs else scores.entailment,
            CONTRADICTION: -scores.log_compatibility if self._logs else scores.contradiction,
            NEUTRAL: scores.neutral,
            "similarity": scores.similarity,
            "difference": scores.difference,
        }
        if converse is not None:
            found[_CONVERSE] = converse if self._logs else converse.exp()
            found[_STRONGER] = torch.maximum(found[ENTAILMENT], found[_CONVERSE])
            found[_WEAKER] = torch.minimum(found[ENTAILMENT], found[_CONVERSE])
        return torch.stack([found[name] for name in self.inputs], dim=-1)


class SymmetricHead(ScoreHead):
    """Decides contradiction from inputs that ignore the order of the pair, then entailment against neutral.

    Texts contradict only if they are also related. One linear function cannot say both, since in NLI data a
    contradiction differs more from its premise than a neutral text does, and an unrelated text differs more still.
    """

    def __init__(self, architecture: Architecture) -> None:
        more = (_CONVERSE, _STRONGER, _WEAKER) if ENTAILMENT in architecture.scores else ()
        super().__init__(architecture, more, (ENTAILMENT, CONTRADICTION, _RELATED))
        self.connected[0] = torch.tensor([name != _WEAKER for name in self.inputs])  # the other three give it
        self.connected[1:] = torch.tensor([name not in _ONE_SIDED for name in self.inputs])
        self.weight.data[2] = torch.tensor([name == "similarity" for name in self.inputs])
        self.bias.data[2] = 1

    def logits(self, features: Tensor) -> Tensor:
        entails, clashes, related = super().logits(features).unbind(dim=-1)
        compatible, contradicts = not_both(clashes, related), logsigmoid(clashes) + logsigmoid(related)
        return torch.stack([compatible + logsigmoid(entails), compatible + logsigmoid(-entails), contradicts], dim=-1)

    def decide(self, logits: Tensor) -> Tensor:
        return torch.where(logits[..., 2] > math.log(0.5), 2, logits[..., :2].argmax(dim=-1))


class RandomHead(LinearHead):
    """The Random baseline: five fixed random functions of the pair take the place of the scores."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(tuple(f"random {number + 1}" for number in range(_RANDOM_FEATURES)), architecture.labels)
        size = architecture.dimensions
        layers = [nn.Linear(2 * size, size), nn.Sigmoid(), nn.Linear(size, _RANDOM_FEATURES), nn.Sigmoid()]
        self.fixed = nn.Sequential(*layers).requires_grad_(False)

    def features(self, premise: Tensor, hypothesis: Tensor) -> Tensor:
        with torch.autocast(premise.device.type, enabled=False):  # they differ by less than half precision shows
            features: Tensor = self.fixed(torch.cat([premise, hypothesis], dim=-1))
        return features


class PerceptronHead(Head):
    """The baselines HM, on [p; h; |p - h|; p * h], and p,h, on [p; h]."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._matches = architecture.head == "hm"
        self.layers = nn.Sequential(
            nn.Linear(architecture.dimensions * (4 if self._matches else 2), _HIDDEN_UNITS),
            nn.Tanh(),
            nn.Linear(_HIDDEN_UNITS, _HIDDEN_UNITS),
            nn.Tanh(),
            nn.Linear(_HIDDEN_UNITS, len(architecture.labels)),
        )

    def forward(self, premise: Tensor, hypothesis: Tensor) -> Tensor:
        matches = [(premise - hypothesis).abs(), premise * hypothesis] if self._matches else []
        logits: Tensor = self.layers(torch.cat([premise, hypothesis, *matches], dim=-1))
        return logits


def head_for(architecture: Architecture) -> Head:
    kinds = {"scores": ScoreHead, "symmetric": SymmetricHead, "random": RandomHead}
    head: Head = kinds.get(architecture.head, PerceptronHead)(architecture)
    return head
