"""Accuracy and suites as plain text."""

from entails.evaluation.accuracy import Evaluation
from entails.evaluation.suites.results import SuiteEvaluation
from entails.reports.formatting import interval, percent, printable
from entails.reports.terminal import table


def evaluation_text(result: Evaluation) -> str:
    given = list(next(iter(result.confusion.values())))
    rows = [[gold, *(f"{count:,}" for count in counts.values())] for gold, counts in result.confusion.items()]
    counts = {"without a gold label": result.unlabelled, "unanswered": result.unanswered, "truncated": result.truncated}
    lines = [
        f"{result.model} on {result.data}",
        f"accuracy {percent(result.accuracy)} (95% CI {interval(result.interval)}) on {result.examples:,} examples; "
        f"the commonest label has {percent(result.majority)}",
        *(f"{count:,} {name}" for name, count in counts.items() if count),
        "",
        table(["gold \\ predicted", *given], rows),
    ]
    return printable("\n".join(lines)) + "\n"


def suite_text(result: SuiteEvaluation) -> str:
    def shown(score: float | None, measure: str) -> str:
        return "not run" if score is None else percent(score) if measure == "accuracy" else f"{score:.4f}"

    rows = [
        [
            name,
            task.reason or task.files[-1],
            task.measure,
            shown(task.score, task.measure),
            interval(task.details["interval"]) if "interval" in task.details else "",
            f"{task.examples:,}" if task.examples else "",
        ]
        for name, task in result.tasks.items()
    ]
    for measure in dict.fromkeys(task.measure for task in result.tasks.values()):
        rows.append(["mean", "of those run", measure, shown(result.mean(measure), measure)])
    grid = table(["task", "data", "measure", "score", "95% CI", "examples"], rows, text_columns=3)
    return printable(f"{result.model} on the {result.suite} suite\n\n{grid}") + "\n"
