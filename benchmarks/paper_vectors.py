"""The tables of Karimi Mahabadi, Mai and Henderson (2019), with the published figure in brackets beside each of ours.

Run it again to resume. Models and their figures are kept under runs/, and the tables share them.
"""

import math
import tomllib
from functools import partial
from pathlib import Path

from common import ROOT, arguments, kept, report, rows, trained, whole_premises

import entails

CONFIGS = ROOT / "benchmarks" / "configs"
PUBLISHED = tomllib.loads((CONFIGS / "paper_vectors_published.toml").read_text())

E, C, N, S = ["entailment"], ["contradiction"], ["neutral"], ["similarity", "difference"]
SCORES = {"head": "scores", "form": "probabilities"}
LOGS = {"head": "scores", "form": "logs"}
MODELS = {
    "Random": {"head": "random"},
    "p,h": {"head": "concat"},
    "HM": {"head": "hm"},
    "five scores": SCORES,
    "HM + attention": {"head": "hm", "pooling": "attention"},
    "five scores + attention": SCORES | {"pooling": "attention"},
    "five scores, as logs": LOGS,
}
ABLATION = {
    "five scores": SCORES,
    "E, C, N": SCORES | {"scores": E + C + N},
    "E, C": SCORES | {"scores": E + C},
    "S": SCORES | {"scores": S},
    "E": SCORES | {"scores": E},
    "C": SCORES | {"scores": C},
    "five scores, as logs": LOGS,
    "E, C, as logs": LOGS | {"scores": E + C},
    "E, as logs": LOGS | {"scores": E},
    "C, as logs": LOGS | {"scores": C},
}
TEST_SETS = {"snli": ["snli/test"], "mnli": ["mnli/dev_matched", "mnli/dev_mismatched"]}


class Experiment:
    def __init__(self, data, config_path):
        self.data, self.name = data, config_path.stem
        self.config = tomllib.loads(config_path.read_text())

    def folder(self, corpus, row):
        return ROOT / "runs" / self.name / corpus / "-".join(row.replace(",", " ").replace("+", " ").lower().split())

    def model(self, corpus, row):
        config, options = self.config, (MODELS | ABLATION)[row]
        pairs = whole_premises(rows(self.data, f"{corpus}/train"), config["pairs"])
        steps = math.ceil(config["passes"] * len(pairs) / config["train"]["batch_size"])
        size = {"steps": steps, "label_steps": steps, "dimensions": config["dimensions"][options.get("pooling", "max")]}
        quiet = {"audit_sample": 0, "save_every": 500, "log_every": 250}
        return entails.load_vectors(
            trained(self.folder(corpus, row), "bilstm", pairs, **size, **quiet, **options, **config["train"])
        )

    def measured(self, corpus, row, name, measure):
        return kept(self.folder(corpus, row).with_suffix(f".{name}.json"), lambda: measure(self.model(corpus, row)))

    def accuracies(self, corpus, row):
        def measure(model):
            return [100 * entails.evaluate(rows(self.data, name), model).accuracy for name in TEST_SETS[corpus]]

        return self.measured(corpus, row, "accuracy", measure)

    def suite(self, suite, row):
        def measure(model):
            tasks = entails.evaluate_suite(suite, self.data, model).tasks
            return {
                name: task.score and task.score * (100 if task.measure == "accuracy" else 1)
                for name, task in tasks.items()
            }

        return self.measured("mnli", row, suite, measure)

    def table(self, name):
        """Its column titles, and for each row our figures and the published ones."""
        if name in ("models", "ablation"):
            return ["SNLI", "MultiNLI matched", "mismatched"], {
                row: (
                    self.accuracies("snli", row) + self.accuracies("mnli", row),
                    PUBLISHED["models"].get(row, [None] * 3),
                )
                for row in (MODELS if name == "models" else ABLATION)
            }
        if name == "weights":
            ours, theirs = self.model("snli", "E, C, N").head_weights(), PUBLISHED["weights"]
            return list(theirs["neutral"]), {
                label: ([ours[label][score] for score in row], list(row.values())) for label, row in theirs.items()
            }
        compared = {row: self.suite(name, row) for row in ("HM", "five scores", "five scores, as logs")}
        return list(compared), {
            task: ([found[task] for found in compared.values()], [*theirs, None])
            for task, theirs in PUBLISHED[name].items()
        }


def markdown(columns, table):
    def cell(is_correlation, ours, theirs):
        digits = 3 if is_correlation else 1
        return ("not run" if ours is None else f"{ours:.{digits}f}") + (
            "" if theirs is None else f" ({theirs:.{digits}f})"
        )

    lines = [
        ["", *columns],
        ["---"] * (1 + len(columns)),
        *([row, *map(partial(cell, row.startswith("sts")), *sides)] for row, sides in table.items()),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("table", choices=["models", "ablation", "weights", "transfer", "senteval", "sts"])
    parser.add_argument("--config", type=Path, default=CONFIGS / "bilstm_small.toml")
    options = parser.parse_args()
    experiment = Experiment(options.data, options.config)
    columns, table = experiment.table(options.table)
    ours = {row: dict(zip(columns, sides[0], strict=True)) for row, sides in table.items()}
    report(f"paper_vectors_{experiment.name}_{options.table}", {"config": experiment.config, "rows": ours})
    print(markdown(columns, table))
