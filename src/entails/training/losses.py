"""A rule as a PyTorch loss."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args

import torch
from torch import Tensor

from entails._errors import EntailsError, RuleError, suggest
from entails.logic.compiler import Slot, Source, Vocabulary
from entails.logic.labels import canonical
from entails.logic.loading import RulesLike, load_rules
from entails.training.relaxations import LOG_ZERO, Logic, Program

Labels = Sequence[str] | Mapping[int, str]


def log_probabilities(logits: Tensor, source: Source, labels: Sequence[str]) -> Tensor:
    """A source's distribution from a judge's logits, in at least float32. Classes come first, which vectorises."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    if source.flag is None:
        return logits.T.log_softmax(dim=0)
    flag = logits[:, labels.index(source.flag)]
    return torch.nn.functional.logsigmoid(torch.stack([-flag, flag]))


def certainly(values: Tensor, source: Source) -> Tensor:
    """The distribution of a fact or a gold label, which has no doubt in it."""
    return torch.where(values == torch.arange(len(source.classes), device=values.device)[:, None], 0.0, LOG_ZERO)


class RuleLoss(torch.nn.Module):
    """The loss of one rule, with no parameters (Li, Gupta, Mehta and Srikumar, 2019).

    Call it with a mapping from each name in :attr:`inputs` to a tensor with one row per instance: logits for a
    label set, class indices for ``gold``, and booleans for a fact. An instance with a negative gold label is
    left out. :meth:`over` runs the model for you. The rule's ``weight`` is not applied.

    Args:
        rule: The rule's name.
        labels: The names of the model's outputs in order, or its ``config.id2label``. With several label sets,
            a mapping from each set's name to that.
        rules: A rule file, a parsed rule set, or ``"nli"``.
        logic: ``"product"``, ``"godel"`` or ``"lukasiewicz"`` for that t-norm, or ``"semantic"`` for -log of the
            exact probability that the rule holds (Xu et al., 2018).
        reduction: ``"mean"``, which is 0 for no instances, ``"sum"`` or ``"none"``.
        group_size: For a rule with ``exists``, how many members it ranges over, counting the rule's variables.
            The others are called ``_1``, ``_2`` and so on.

    >>> mirror = RuleLoss("mirror", ["entailment", "neutral", "contradiction"])
    >>> mirror.inputs
    ('p, h', 'h, p')
    >>> forward, backward = torch.tensor([[0.1, 0.1, 0.8]]).log(), torch.tensor([[0.4, 0.4, 0.2]]).log()
    >>> mirror({"p, h": forward, "h, p": backward})  # |log 0.8 - log 0.2|
    tensor(1.3863)
    """

    def __init__(
        self,
        rule: str,
        labels: Labels | Mapping[str, Labels],
        *,
        rules: RulesLike = "nli",
        logic: Logic = "product",
        reduction: Literal["mean", "sum", "none"] = "mean",
        group_size: int | None = None,
    ) -> None:
        super().__init__()
        for value, allowed in ((logic, get_args(Logic)), (reduction, ("mean", "sum", "none"))):
            if value not in allowed:
                raise EntailsError(f"Unknown option {value!r}. {suggest(value, allowed)}")
        rule_set = load_rules(rules)
        self._rule = rule_set.rule(rule)
        self._labels = _by_label_set(labels, {a.owner for a in self._rule.atoms if a.kind != "fact"})
        spare = (group_size or 0) - len(self._rule.variables)
        if self._rule.quantified and spare < 1:
            raise RuleError(f"Rule {rule!r} uses 'exists'. Pass a group_size above {len(self._rule.variables)}.")
        self._members = (*self._rule.variables, *(f"_{number + 1}" for number in range(spare)))
        self._program = Program(Vocabulary(rule_set.label_sets, self._labels).compile(self._rule, group_size), logic)
        self._names = [self._name(slot) for slot in self._program.slots]
        self._reduction = reduction

    @property
    def inputs(self) -> tuple[str, ...]:
        """The tensors that the loss needs, such as ``"p, h"``, ``"topic(t)"``, ``"gold(p, h)"`` or ``"spam(t)"``."""
        return tuple(dict.fromkeys(self._names))

    def forward(self, tensors: Mapping[str, Tensor]) -> Tensor:
        if not all(name in tensors for name in self._names):
            tensors = self._respell(tensors)
        tables, labelled = [], None
        for slot, name in zip(self._program.slots, self._names, strict=True):
            tensor, source = tensors[name], slot.source
            self._check_shape(name, tensor, source, len(tensors[self._names[0]]))
            if source.kind == "label":
                tables.append(log_probabilities(tensor, source, self._labels[source.owner]))
                continue
            values = tensor if source.flag is None else tensor[:, self._labels[source.owner].index(source.flag)]
            if (values >= len(source.classes)).any():
                raise EntailsError(f"{name!r} has values above {len(source.classes) - 1}. Pass class indices.")
            tables.append(certainly(values, source))
            labelled = (values >= 0) if labelled is None else labelled & (values >= 0)
        losses = self._program(tables)
        if labelled is not None:
            losses = torch.where(labelled, losses, 0.0)
        if self._reduction == "none":
            return losses
        count = max(len(losses), 1) if labelled is None else labelled.sum().clamp(min=1)
        return losses.sum() / count if self._reduction == "mean" else losses.sum()

    def over(
        self,
        model: Callable[[list[tuple[Any, ...]]], Tensor],
        instances: Sequence[Sequence[Any]],
        given: Mapping[str, Tensor] | None = None,
    ) -> Tensor:
        """The loss on ``instances``, each with a member for every variable.

        ``model`` is called once, on the list of distinct tuples that the rule needs, and returns their logits.
        ``given`` holds whichever :attr:`inputs` it does not supply: gold labels, facts, other label sets.

        >>> transitivity = RuleLoss("transitivity", ["entailment", "neutral", "contradiction"])
        >>> transitivity.over(lambda pairs: torch.zeros(len(pairs), 3), [("a", "b", "c")]).item()
        0.0
        """
        if any(isinstance(members, str) or len(members) != len(self._members) for members in instances):
            raise EntailsError(f"Each instance of {self._rule.name!r} is a tuple of ({', '.join(self._members)}).")
        tensors = {_spelling(name): tensor for name, tensor in (given or {}).items()}
        slots = {
            name: slot
            for slot, name in zip(self._program.slots, self._names, strict=True)
            if slot.source.kind == "label" and _spelling(name) not in tensors
        }
        owners = {slot.source.owner for slot in slots.values()}
        if len(owners) != 1:
            raise EntailsError(f"The model must supply one label set. Pass the others of {self.inputs} in 'given'.")
        position: dict[tuple[Any, ...], int] = {}
        rows = {
            name: [
                position.setdefault(tuple(members[t] if isinstance(t, int) else t for t in slot.terms), len(position))
                for members in instances
            ]
            for name, slot in slots.items()
        }
        logits = (
            model(list(position)) if position else torch.zeros(0, len(self._labels[min(owners)]), requires_grad=True)
        )
        return self.forward({**tensors, **{name: logits[at] for name, at in rows.items()}})

    def _name(self, slot: Slot) -> str:
        arguments = ", ".join(self._members[term] if isinstance(term, int) else f'"{term}"' for term in slot.terms)
        head = " ".join(filter(None, ["gold" * (slot.source.kind == "gold"), slot.source.owner]))
        return f"{head}({arguments})" if head else arguments

    def _respell(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        given = {_spelling(name): tensor for name, tensor in tensors.items()}
        if missing := [name for name in self.inputs if _spelling(name) not in given]:
            raise EntailsError(
                f"Rule {self._rule.name!r} needs a tensor for {missing[0]!r}. Its inputs: {self.inputs}."
            )
        return {name: given[_spelling(name)] for name in self.inputs}

    def _check_shape(self, name: str, tensor: Tensor, source: Source, count: int) -> None:
        per_label = source.kind == "label" or source.flag is not None
        shape = (count, len(self._labels[source.owner])) if per_label else (count,)
        if tensor.shape != shape:
            raise EntailsError(f"{name!r} has the shape {tuple(tensor.shape)}, and should have {shape}.")


def _spelling(name: str) -> str:
    """Spaces outside a constant do not count."""
    return re.sub(r'("[^"]*")|\s', lambda match: match[1] or "", name)


def _by_label_set(labels: Any, needed: set[str]) -> dict[str, tuple[str, ...]]:
    nested = isinstance(labels, Mapping) and not any(isinstance(value, str) for value in labels.values())
    by_set = labels if nested else dict.fromkeys(needed, labels)
    if (not nested and len(needed) > 1) or needed - by_set.keys() or isinstance(labels, str):
        raise EntailsError(f"Pass 'labels' as a list of names, or a mapping from each of {sorted(needed)} to one.")
    ordered = {s: [v[k] for k in sorted(v, key=int)] if isinstance(v, Mapping) else v for s, v in by_set.items()}
    return {name: tuple(map(canonical, names)) for name, names in ordered.items()}
