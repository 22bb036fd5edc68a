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


def stage(name, model, pairs, **more):
    return trained(RUNS / name, model, pairs, **more, **RECIPE["both"] | RECIPE[name])


def install(folder):
    final, target = storage.Stored(Checkpoint.find(folder)), Path(Checkpoint.find(BUNDLED).location)
    shutil.rmtree(target, ignore_errors=True)
    storage.save(final.encoder(), final.head(), None, target, base=Checkpoint.find(RECIPE["base"]))


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--install", action="store_true", help="put the result in the package")
    options = parser.parse_args()
    pairs = labelled(options.data)
    first = stage("labels", RECIPE["base"], pairs)
    second = stage(
        "rules", first, pairs, unlabelled=captions(options.data, evaluation=False), rules=CONFIGS / "bundled.rules"
    )
    if options.install:
        install(second)
