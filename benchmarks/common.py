"""What the benchmarks share: the data folder, the split of captions, timing, and result files."""

import argparse
import json
import logging
import os
import platform
import random
import statistics
import time
from pathlib import Path

import numpy as np
import torch

import entails

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
MINILM, XSMALL = "cross-encoder/nli-MiniLM2-L6-H768", "cross-encoder/nli-deberta-v3-xsmall"
SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
LABELS = ("entailment", "neutral", "contradiction")


def arguments(description, *, data=True):
    logging.basicConfig(format="%(message)s")
    logging.getLogger("entails").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder of data sets; docs/benchmarks.md gives its layout")
    return parser


def rows(data, name):
    return list(entails.read_table(data / f"{name}.jsonl.gz").rows)


def captions(data, *, evaluation):
    """The images of val2017 are for evaluation alone."""
    return [row for row in rows(data, "coco/captions") if (row["source"] == "val2017") == evaluation]


def first_images(caption_rows, count):
    chosen = set(list(dict.fromkeys(row["group"] for row in caption_rows))[:count])
    return [row for row in caption_rows if row["group"] in chosen]


def caption_triples(data, count):
    """Three captions from each evaluation image. Their six ordered pairs give six triples to measure."""
    by_image = {}
    for row in captions(data, evaluation=True):
        by_image.setdefault(row["group"], {})[row["text"].strip()] = row
    return [row for group in [g for g in by_image.values() if len(g) >= 3][:count] for row in list(group.values())[:3]]


def median_seconds(contenders, rounds):
    """The contenders take turns, so that a slow spell of the machine falls on all of them."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            started = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def figures(rule):
    return {
        name: getattr(rule, name) for name in ("instances", "applicable", "violations", "rho", "tau", "tau_interval")
    }


def report(name, result):
    """Print a result, and keep it with the hardware that gave it."""
    cpu = Path("/proc/cpuinfo")
    names = [line for line in cpu.read_text().splitlines() if "model name" in line] if cpu.exists() else []
    processor = names[0].partition(":")[2].strip() if names else platform.processor()
    hardware = f"{os.cpu_count()} cores, {processor}, {torch.backends.cpu.get_cpu_capability()}"
    text = json.dumps({"hardware": hardware, **result}, indent=1)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)


def kept(path, compute):
    """A result that is computed once, so that a benchmark can resume."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def trained(folder, model, data, **options):
    if not (folder / "training.json").exists():
        entails.train(model, data, folder, **options)
    return folder


def whole_premises(pairs, count):
    """A seeded sample that keeps the rows of a premise together."""
    families = {}
    for row in pairs:
        families.setdefault(row["premise"], []).append(row)
    order = list(families.values())
    random.Random(0).shuffle(order)
    return [row for family in order for row in family][:count]


def words_in(row):
    return len(row["premise"].split()) + len(row["hypothesis"].split())


def sentences(pairs):
    return list(dict.fromkeys(row[role].strip() for row in pairs for role in ("premise", "hypothesis")))


def blends(count, *matrices, seed=0):
    """More vectors than two cores can encode: each is a random blend of three real ones, the same in each matrix."""
    generator = np.random.default_rng(seed)
    picks, shares = generator.integers(len(matrices[0]), size=(3, count)), generator.dirichlet([2, 1, 1], count)
    shares = shares.astype(np.float32).T[:, :, None]
    return [sum(share * matrix[pick] for share, pick in zip(shares, picks, strict=True)) for matrix in matrices]
