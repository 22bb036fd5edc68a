"""What the benchmarks share: the data folder, the split of captions, timing, and result files."""

import argparse
import json
import logging
import os
import platform
import statistics
import time
from pathlib import Path

import entails

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "benchmarks" / "results"
MINILM, XSMALL = "cross-encoder/nli-MiniLM2-L6-H768", "cross-encoder/nli-deberta-v3-xsmall"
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
    text = json.dumps({"hardware": f"{os.cpu_count()} cores, {processor}", **result}, indent=1)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
