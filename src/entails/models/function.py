"""A Python callable as a judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entails._errors import ModelError, excerpt
from entails.logic.labels import canonical
from entails.models.judge import Texts, Verdicts

JudgeFunction = Callable[[list[Texts]], Any]

_BATCH = 1024


@dataclass(frozen=True)
class FunctionJudge:
    """The function gets a list of tuples, and gives for each a label, a mapping to probabilities, or a row of them."""

    function: JudgeFunction
    name: str
    labels: tuple[str, ...]
    exclusive: bool
    order_stated: bool

    def judge(self, items: Sequence[Texts]) -> Verdicts:
        answers: list[Any] = []
        for start in range(0, len(items), _BATCH):
            batch = list(items[start : start + _BATCH])
            returned = self.function(batch)
            returned = returned.tolist() if hasattr(returned, "tolist") else returned
            if isinstance(returned, str | Mapping) or not hasattr(returned, "__len__") or len(returned) != len(batch):
                raise self._error(f"returned {excerpt(returned)} for {len(batch)} tuples. Return a list, one for each.")
            answers.extend(returned)
        answers = [frozenset(a) if isinstance(a, list) and all(isinstance(x, str) for x in a) else a for a in answers]
        try:
            table = np.array([self._row(answer) for answer in answers], np.float64).reshape(
                len(items), len(self.labels)
            )
        except (TypeError, ValueError) as error:
            raise self._error(f"returned something other than numbers as probabilities ({error}).") from error
        valid = ((table >= 0) & (table <= 1)).all(axis=1)
        if self.exclusive:
            valid &= abs(table.sum(axis=1) - 1) < 0.02
        if not valid.all():
            shown = excerpt(answers[int(valid.argmin())], 120)
            fix = "Apply a softmax to logits, or pass exclusive=False to load_judge for independent labels."
            raise self._error(f"returned {shown}, which are not probabilities. {fix}")
        verdicts = Verdicts.from_probabilities(table, exclusive=self.exclusive)
        decided_only = np.array([isinstance(answer, str | set | frozenset) for answer in answers], bool)
        return replace(verdicts, probabilities=np.where(decided_only[:, None], np.nan, table))

    def _row(self, answer: Any) -> list[float]:
        if isinstance(answer, str | set | frozenset):
            holding = [answer] if isinstance(answer, str) else answer
            answer = dict.fromkeys(self.labels, 0.0) | dict.fromkeys(map(canonical, holding), 1.0)
        if isinstance(answer, Mapping):
            named = {canonical(str(label)): value for label, value in answer.items()}
            for label in named.keys() ^ set(self.labels):
                raise self._error(
                    f"{'returned' if label in named else 'left out'} the label {label!r}, and is taken to have "
                    f"{', '.join(self.labels)}. Name its labels: entails.load_judge(function, labels=[...])."
                )
            return [named[label] for label in self.labels]
        if not self.order_stated:
            raise self._error("returned bare numbers. Name their order: entails.load_judge(function, labels=[...]).")
        if not hasattr(answer, "__len__") or len(answer) != len(self.labels):
            raise self._error(f"returned {excerpt(answer)}. Return one probability for each of {self.labels}.")
        return list(answer)

    def _error(self, problem: str) -> ModelError:
        return ModelError(f"The judge {self.name} {problem}")
