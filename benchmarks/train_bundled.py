"""Train the bundled vector model: one pass over labelled pairs, then a short stage with transitivity on captions.

Run it again to resume. With --install, the result replaces the weights in the package.
"""

import shutil
import tomllib
from pathlib import Path

from common import ROOT, arguments, captions, rows, trained, words_in

from entails.models.checkpoint import BUNDLED, Checkpoint
from entails.models.vector import storage

CONFIGS = ROOT / "benchmarks" / "configs"
RECIPE = tomllib.loads((CONFIGS / "bundled.toml").read_text())
RUNS = ROOT / "runs" / "bundled"


def labelled(data):
    """SNLI calls two different scenes a contradiction, so its rows share a topic and make no unrelated pair."""
    return [
        {**row, "topic": "scenes" if name.startswith("snli") else None}
        for name, most_words in RECIPE["data"].items()
        for row in rows(data, name)
        if words_in(row) <= most_words
    ]


def averaged(modules):
    states = [module.state_dict() for module in modules]
    modules[0].load_state_dict({name: sum(state[name] for state in states) / len(states) for name in states[0]})
    return modules[0]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--install", action="store_true", help="put the result in the package")
    options = parser.parse_args()
    pairs = labelled(options.data)
    first = trained(RUNS / "labels", RECIPE["base"], pairs, **RECIPE["both"], **RECIPE["labels"])
    on_captions = {"unlabelled": captions(options.data, evaluation=False), "rules": CONFIGS / "bundled.rules"}
    seconds = [
        trained(RUNS / f"rules-{number}", first, pairs, **on_captions, **RECIPE["both"], **RECIPE["rules"], **variant)
        for number, variant in enumerate(RECIPE["variants"], 1)
    ]
    stored = [storage.Stored(Checkpoint.find(folder)) for folder in seconds]
    encoder, head = averaged([model.encoder() for model in stored]), averaged([model.head() for model in stored])
    target = Path(Checkpoint.find(BUNDLED).location) if options.install else RUNS / "final"
    shutil.rmtree(target, ignore_errors=True)
    storage.save(encoder, head, None, target, base=Checkpoint.find(RECIPE["base"]))
