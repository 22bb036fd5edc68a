"""The experiment of Li, Gupta, Mehta and Srikumar (2019): labels alone, +M, +M,U and +M,U,T, at several budgets.

Run it again to resume: finished models and their figures are kept under runs/.
"""

import math
import random
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
from common import RESULTS, ROOT, arguments, caption_triples, captions, figures, kept, report, rows, trained

import entails

# Mirror on labelled pairs, then mirror and transitivity on captions.
ADDITIONS = {"labels twice": "", "+M": "M", "+M,U": "MU", "+M,U,T": "MUT"}


class Experiment:
    def __init__(self, data, config_path):
        self.data, self.name = data, config_path.stem
        self.config = tomllib.loads(config_path.read_text())
        self.labelled = rows(data, "snli/train") + rows(data, "mnli/train")
        random.Random(0).shuffle(self.labelled)
        self.captions = captions(data, evaluation=False)
        self.triples = caption_triples(data, self.config["evaluation_images"])
        if max(self.config["budgets"]) > len(self.labelled):
            raise SystemExit(f"{data} has {len(self.labelled):,} training pairs, fewer than the largest budget.")

    def trained(self, name, model, budget, **options):
        shared = {"audit_sample": 0, "save_every": 500, "log_every": 500, **self.config["train"]}
        return trained(
            ROOT / "runs" / self.name / str(budget) / name, model, self.labelled[:budget], **shared, **options
        )

    def second_stage(self, additions):
        weights = {
            "mirror": self.config["weights"]["mirror"] * ("M" in additions),
            "transitivity": self.config["weights"]["transitivity"] * ("T" in additions),
        }
        if "U" not in additions:
            return {"weights": weights}
        pairs_per_image = 6 if "T" in additions else 2
        return {
            "unlabelled": self.captions,
            "unlabelled_batch_size": self.config["unlabelled_pairs"] // pairs_per_image,
            "weights": weights,
        }

    def evaluate(self, folder):
        return kept(folder.parent / f"{folder.name}.json", lambda: self.measure(folder))

    def measure(self, folder):
        judge = entails.load_judge(folder, cache=False)
        on_captions = entails.audit(self.triples, judge, sample="all")
        on_snli = entails.audit(rows(self.data, "snli/test"), judge)
        return {
            "snli_accuracy": on_snli.accuracy,
            "mnli_mismatched_accuracy": entails.evaluate(rows(self.data, "mnli/dev_mismatched"), judge).accuracy,
            "snli_mirror": figures(on_snli.rules["mirror"]),
            "mirror": figures(on_captions.rules["mirror"]),
            "transitivity": figures(on_captions.rules["transitivity"]),
            "label_shares": on_captions.judges[""].label_shares,
        }

    def run(self):
        results, config = {}, self.config
        for budget, passes, steps in zip(config["budgets"], config["label_passes"], config["rule_steps"], strict=True):
            first = math.ceil(passes * budget / config["train"]["batch_size"])
            base = self.trained("once", config["encoder"], budget, steps=first, label_steps=first)
            results[budget] = {"labels once": self.evaluate(base)}
            for name, additions in ADDITIONS.items():
                folder = self.trained(additions or "twice", base, budget, steps=steps, **self.second_stage(additions))
                results[budget][name] = self.evaluate(folder)
        return results


def plot(results, path):
    panels = {
        "SNLI test accuracy": lambda found: found["snli_accuracy"],
        "mirror τ, SNLI test": lambda found: found["snli_mirror"]["tau"],
        "mirror ρ, captions": lambda found: found["mirror"]["rho"],
        "mirror τ, captions": lambda found: found["mirror"]["tau"],
        "transitivity ρ, captions": lambda found: found["transitivity"]["rho"],
        "transitivity τ, captions": lambda found: found["transitivity"]["tau"],
    }
    figure, grid = plt.subplots(2, 3, figsize=(10, 5.5), layout="constrained")
    width = 0.8 / len(ADDITIONS)
    for axes, (title, read) in zip(grid.flat, panels.items(), strict=True):
        for offset, name in enumerate(ADDITIONS):
            heights = [100 * (read(found[name]) or 0) for found in results.values()]
            bars = axes.bar([x + (offset + 0.5) * width - 0.4 for x in range(len(results))], heights, width, label=name)
            axes.bar_label(bars, fmt="%.1f", fontsize=7)
        axes.set_xticks(range(len(results)), [f"{budget:,} labels" for budget in results])
        axes.set_title(f"{title} (%)", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*grid.flat[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--config", type=Path, default=ROOT / "benchmarks" / "configs" / "two_cores.toml")
    options = parser.parse_args()
    experiment = Experiment(options.data, options.config)
    results = experiment.run()
    report(f"paper_rules_{experiment.name}", {"config": experiment.config, "budgets": results})
    plot(results, RESULTS / f"paper_rules_{experiment.name}.png")
