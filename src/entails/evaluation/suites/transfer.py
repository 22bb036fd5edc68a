"""Accuracy on the eleven NLI sets to which the paper transfers a model trained on MultiNLI."""

from entails.evaluation.accuracy import accuracy_on
from entails.evaluation.suites.results import Task
from entails.inputs.table import Table
from entails.models.judge import Judge

TASKS = ("rte", "joci", "scitail", "spr", "qqp", "dpr", "fnplus", "sick", "mpe", "addone", "snli")
SPLITS = ("test", "dev", "all", "sample")

_THREE_WAY = ("joci", "sick", "mpe", "snli")


def run(task: str, table: Table, judge: Judge) -> Task:
    found = accuracy_on(table, judge, two_way=task not in _THREE_WAY)
    details = {name: getattr(found, name) for name in ("interval", "majority", "confusion", "unanswered", "truncated")}
    return Task(measure="accuracy", score=found.accuracy, examples=found.examples, files=(table.name,), details=details)
