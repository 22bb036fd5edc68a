"""Options that several commands share, and their parsing."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from entails._errors import EntailsError

if TYPE_CHECKING:
    from entails import RuleSet, Table

MODEL_HELP = "A hub name or a folder. Default: cross-encoder/nli-deberta-v3-xsmall, a 290 MB download."
FORMAT_HELP = "Default: by the name given to -o, or text."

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
    from entails.inputs.reading import ReadOptions, read_together

    chosen = assignments(columns, "--column", "premise=question")
    return read_together(rules, sources, ReadOptions(chosen, comma_list(data_labels), encoding, sheet))
