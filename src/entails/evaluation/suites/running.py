"""Run every task of a suite whose files are present."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from entails._errors import DataError, EntailsError, suggest
from entails._progress import log
from entails.evaluation.predicting import gold_column
from entails.evaluation.suites import transfer
from entails.evaluation.suites.files import SuiteFiles
from entails.evaluation.suites.results import SuiteEvaluation, Task
from entails.inputs.published import read_transfer_set
from entails.inputs.reading import ReadOptions, read_for
from entails.inputs.table import Table
from entails.models.loading import JudgeLike, ModelSpec, load_judge, load_vectors


@dataclass(frozen=True)
class _Needs:
    """For each part that a task needs, the splits that may serve as it. A part named dev is optional."""

    parts: Mapping[str, tuple[str, ...]]
    measure: str = "accuracy"


_WHOLE = _Needs({"all": ("all", "test")})
_SPLIT = {split: (split,) for split in ("train", "dev", "test")}
_SUITES = {
    "transfer": dict.fromkeys(transfer.TASKS, _Needs({"test": transfer.SPLITS})),
    "senteval": {
        **dict.fromkeys(("mr", "cr", "mpqa", "subj"), _WHOLE),
        **dict.fromkeys(("sst2", "sst5", "trec"), _Needs(_SPLIT)),
        "stsb": _Needs(_SPLIT, "pearson"),
    },
    "sts": {f"sts{year}": _Needs({"test": ("test", "all")}, "pearson") for year in range(12, 17)},
}


def evaluate_suite(
    suite: Literal["transfer", "senteval", "sts"],
    folder: str | PathLike[str],
    model: JudgeLike | None = None,
    *,
    files: Mapping[str, str | PathLike[str]] | None = None,
) -> SuiteEvaluation:
    """Run a published suite on your copies of its data. A task with no file is reported as not run.

    Args:
        suite: ``"transfer"`` takes any NLI model. ``"senteval"`` and ``"sts"`` take a vector model.
        folder: It, or a folder in it, holds files named as in ``rte.dev.tsv`` or ``snli/test.jsonl``.
        model: By default, the default judge or the bundled vector model.
        files: Files with other names, by ``TASK`` or ``TASK.SPLIT``.
    """
    return run_suite(suite, Path(folder), ModelSpec() if model is None else model, files or {}, ReadOptions())


def run_suite(
    suite: str, folder: Path, model: JudgeLike, files: Mapping[str, str | PathLike[str]], options: ReadOptions
) -> SuiteEvaluation:
    if suite not in _SUITES:
        raise EntailsError(f"There is no suite {suite!r}. {suggest(suite, _SUITES)}")
    present = SuiteFiles(folder, _SUITES[suite], files)
    tables: dict[str, dict[str, Table]] = {}
    results: dict[str, Task] = {}
    for task, needs in _SUITES[suite].items():
        paths = {part: found for part, splits in needs.parts.items() if (found := present.find(task, *splits))}
        if absent := [part for part in needs.parts if part not in paths and part != "dev"]:
            results[task] = Task(measure=needs.measure, reason=f"no file named {task}.{absent[0]}.*")
        elif suite == "transfer":
            for path in paths["test"]:  # GLUE's test files have no labels
                tables[task] = {"test": (table := read_transfer_set(task, path, options))}
                if gold_column(table, ()):
                    break
        else:
            tables[task] = {part: read_for(None, found[0], options) for part, found in paths.items()}
    if not tables:
        example = next(iter(results.values())).reason
        raise DataError(f"{folder} holds no data of the {suite} suite: {example}, and so on. Name files with --file.")

    judge = load_judge(model) if suite == "transfer" else load_vectors(model)  # type: ignore[arg-type]
    for task, parts in tables.items():
        log.info("Running %s.", task)
        results[task] = _run(suite, task, parts, judge)
    return SuiteEvaluation(suite=suite, model=judge.name, tasks={task: results[task] for task in _SUITES[suite]})


def _run(suite: str, task: str, parts: Mapping[str, Table], model: Any) -> Task:
    if suite == "transfer":
        return transfer.run(task, parts["test"], model)
    from entails.evaluation.suites import embeddings

    if suite == "sts":
        return embeddings.by_cosine(parts["test"], model)
    if "all" in parts:
        return embeddings.cross_validated(parts["all"], model)
    return embeddings.held_out(parts, model, rated=_SUITES[suite][task].measure == "pearson")
