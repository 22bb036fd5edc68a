"""Saved predictions as the cells of a repair problem, and back."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from entails._errors import DataError
from entails.evaluation.corpus import Corpus
from entails.evaluation.judging import Answers, distinct_rows
from entails.inputs import cells
from entails.logic.compiler import YES_NO, Source
from entails.logic.measure import Integers
from entails.logic.repair import Cell, ImpossibleError
from entails.models.saved import SavedJudge

_LEAST_PROBABILITY = 1e-30  # a probability saved as 0 was rounded, and may be the only way out


class Board:
    """The labels to decide: one cell for each source and distinct tuple, however many rows repeat it."""

    def __init__(self, corpus: Corpus, saved: dict[str, SavedJudge]) -> None:
        self.corpus, self.saved = corpus, saved
        column = corpus.table.find("pinned")
        self.pinned = np.array(
            [bool(pin) for pin in cells.yes_no(corpus.table, column)] if column else [False] * len(corpus.table)
        )
        self.cells: list[Cell] = []
        self.cell_of_row: dict[Source, Integers] = {}
        for name, judge in saved.items():
            members = corpus.members(corpus.text_columns[: corpus.rules.arities[name]])
            for source in self._sources(name):
                self._add(source, Answers(judge.labels, members, judge.verdicts))
        self.current = np.array([cell.current for cell in self.cells], np.int64)

    def _sources(self, name: str) -> Iterator[Source]:
        judge = self.saved[name]
        if judge.exclusive:
            yield Source("label", name, None, judge.labels)
        else:
            yield from (Source("label", name, flag, YES_NO) for flag in judge.labels)

    def _add(self, source: Source, rows: Answers) -> None:
        distinct, inverse = distinct_rows(rows.tuples)
        classes = rows.classes(source)
        costs = np.zeros((len(distinct), len(source.classes)))
        np.add.at(costs, inverse, _costs(rows.probabilities(source), classes))
        current = costs.argmin(axis=1)  # for repeated rows that disagree
        agreed = np.ones(len(distinct), bool)
        first = np.unique(inverse, return_index=True)[1]
        agreed[inverse[classes != classes[first][inverse]]] = False
        current[agreed] = classes[first][agreed]
        pins: dict[int, int] = {}
        for row in np.flatnonzero(self.pinned).tolist():
            earlier = pins.setdefault(int(inverse[row]), row)
            if classes[earlier] != classes[row]:
                table = self.corpus.table
                raise table.error(
                    row, f"{table.unit} {table.lines[earlier]} pins the same texts to another label. Unpin one."
                )
            current[inverse[row]] = classes[row]
        self.cell_of_row[source] = inverse + len(self.cells)
        self.cells += [Cell(costs[index], int(current[index]), index in pins) for index in range(len(distinct))]

    def cells_of(self, source: Source, answers: dict[str, Answers]) -> Integers:
        """The cell of each tuple that a judge was asked about."""
        asked = answers[source.owner].tuples
        members = self.corpus.members(self.corpus.text_columns[: asked.shape[1]])
        _, inverse = distinct_rows(np.concatenate([members, asked]))
        cell_of = np.zeros(inverse.max() + 1, np.int64)
        cell_of[inverse[: len(members)]] = self.cell_of_row[source]
        return cell_of[inverse[len(members) :]]

    def judges(self, values: Integers) -> dict[str, SavedJudge]:
        """The saved predictions with their labels set to ``values``."""
        relabelled = {}
        for name, judge in self.saved.items():
            chosen = np.stack([values[self.cell_of_row[source]] for source in self._sources(name)], axis=1)
            decisions = chosen == np.arange(len(judge.labels)) if judge.exclusive else chosen.astype(bool)
            relabelled[name] = replace(judge, verdicts=replace(judge.verdicts, decisions=decisions))
        return relabelled

    def explain(self, error: ImpossibleError) -> DataError:
        table = self.corpus.table
        involved = np.any([np.isin(cells, error.cells) for cells in self.cell_of_row.values()], axis=0)
        pins = np.flatnonzero(involved & self.pinned)
        lines = [str(table.lines[row]) for row in (pins if len(pins) else np.flatnonzero(involved)).tolist()]
        listed = f"{table.unit}s {', '.join(lines[:10])}" + (f" and {len(lines) - 10} more" if lines[10:] else "")
        cause, fix = ("the labels pinned", "Unpin a row") if len(pins) else ("the texts and facts", "Correct the rows")
        names = " and ".join(map(repr, error.rules))
        return DataError(f"{table.name}: {names} cannot hold with {cause} on {listed}. {fix}, or mark a rule 'soft'.")


def _costs(probabilities: NDArray[np.float64], classes: Integers) -> NDArray[np.float64]:
    """-log p. Classes with no probability share what is left, and in a row with none at all any change costs 1."""
    blank = np.isnan(probabilities)
    spare = (1 - np.nansum(probabilities, axis=1)) / np.maximum(blank.sum(axis=1), 1)
    costs = -np.log(np.maximum(np.where(blank, spare[:, None], probabilities), _LEAST_PROBABILITY))
    return np.where(blank.all(axis=1, keepdims=True), np.arange(blank.shape[1]) != classes[:, None], costs)
