"""Options that several commands share, and their parsing."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from entails._errors import EntailsError

if TYPE_CHECKING:
    from entails import RuleSet, Table
    from entails.inputs.reading import ReadOptions
    from entails.models.loading import ModelSpec

MODEL_HELP = "A hub name, a folder, or 'vectors'. Default: cross-encoder/nli-deberta-v3-xsmall, a 290 MB download."
VECTORS_HELP = "A vector model. Default: 'vectors', the bundled one, whose base is a 90 MB download."
ANY_CLUSTER = "default"
FORMAT_HELP = "Default: by the name given to -o, or text."

_ADDRESS = re.compile(r"auto|local|ray://\S+|[\w.:\[\]-]+:\d+")
_JUDGE, _TABLE = "Running the model", "Reading tables"


class Format(StrEnum):
    text = "text"
    json = "json"


class Backend(StrEnum):
    auto = "auto"
    torch = "torch"


Output = Annotated[Path | None, Option("--output", "-o", help="Write here, and not to standard output.")]
Rules = Annotated[str, Option(help="A rule file, or 'nli' for the built-in rules.")]

LABELS_HELP = "The names of the model's outputs in order, such as entailment,neutral,contradiction."
Labels = Annotated[str | None, Option(help=LABELS_HELP, rich_help_panel=_JUDGE)]
LabelsPerModel = Annotated[
    list[str] | None,
    Option("--labels", help=f"{LABELS_HELP} Give one for each --model; 'auto' skips one.", rich_help_panel=_JUDGE),
]
Fast = Annotated[bool, Option("--fast", help="Use 8-bit arithmetic on the CPU.", rich_help_panel=_JUDGE)]
BackendChoice = Annotated[Backend, Option(help="auto uses ONNX Runtime on a CPU.", rich_help_panel=_JUDGE)]
Device = Annotated[str | None, Option(help="cpu, cuda or mps. Default: the best present.", rich_help_panel=_JUDGE)]
Cache = Annotated[bool, Option(help="Keep scores on disk, so that a run can resume.", rich_help_panel=_JUDGE)]
MaxLength = Annotated[int | None, Option(help="Truncate inputs to this many tokens.", rich_help_panel=_JUDGE)]
Ray = Annotated[
    str | None,
    Option(metavar="[ADDRESS]", help="Run on a Ray cluster. With no address, start one here.", rich_help_panel=_JUDGE),
]

Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="ROLE=NAME", help="Choose a column, as in premise=question.", rich_help_panel=_TABLE),
]
DataLabels = Annotated[
    str | None, Option(help="What the data's labels 0, 1, 2 mean, with commas between.", rich_help_panel=_TABLE)
]
Encoding = Annotated[str | None, Option(help="If not Unicode or Windows-1252.", rich_help_panel=_TABLE)]
Sheet = Annotated[str | None, Option(help="Which sheet of a workbook.", rich_help_panel=_TABLE)]


def comma_list(text: str | None) -> list[str] | None:
    return None if text in (None, "auto") else [part.strip() for part in str(text).split(",")]


def assignments(given: Sequence[str] | None, option: str, example: str) -> dict[str, str]:
    found = {}
    for text in given or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise EntailsError(f"{option} {text}: write it as in {option} {example}.")
        found[name] = value
    return found


def numbers(given: Sequence[str] | None, option: str, example: str) -> dict[str, float]:
    """
    >>> numbers(["mirror=0.3", "transitivity=5%"], "--fail-above", "mirror=0.3")
    {'mirror': 0.3, 'transitivity': 0.05}
    """
    try:
        named = assignments(given, option, example)
        return {name: float(value[:-1]) / 100 if value.endswith("%") else float(value) for name, value in named.items()}
    except ValueError:
        raise EntailsError(f"{option} takes a name and a number, as in {option} {example}.") from None


def read(
    sources: list[str],
    rules: "RuleSet | None",
    columns: list[str] | None,
    data_labels: str | None,
    encoding: str | None,
    sheet: str | None,
) -> "list[Table]":
    from entails.inputs.reading import read_together

    return read_together(rules, sources, reading(columns, data_labels, encoding, sheet))


def reading(
    columns: list[str] | None, data_labels: str | None, encoding: str | None, sheet: str | None
) -> "ReadOptions":
    from entails.inputs.reading import ReadOptions

    return ReadOptions(assignments(columns, "--column", "premise=question"), comma_list(data_labels), encoding, sheet)


def model_spec(
    name: str | None,
    fast: bool,
    backend: Backend,
    device: str | None,
    cache: bool,
    max_length: int | None,
    ray: str | None,
    labels: str | None = None,
) -> "ModelSpec":
    from entails.models.loading import ModelSpec

    running = {"fast": fast, "backend": backend.value, "device": device, "cache": cache, "max_length": max_length}
    named = {"labels": comma_list(labels)} if comma_list(labels) else {}
    return ModelSpec(name, {**running, "ray": cluster(ray), **named})


def cluster(ray: str | None) -> str | bool:
    return ray == ANY_CLUSTER or ray or False


def with_ray_address(arguments: Sequence[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --ray is given one.

    >>> with_ray_address(["--ray", "pairs.csv", "--ray", "head:6379"])
    ['--ray=default', 'pairs.csv', '--ray', 'head:6379']
    """
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [
        f"--ray={ANY_CLUSTER}" if at < end and argument == "--ray" and not _ADDRESS.fullmatch(following) else argument
        for at, (argument, following) in enumerate(zip(arguments, [*arguments[1:], ""], strict=False))
    ]
