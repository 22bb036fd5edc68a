"""``entails evaluate``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails.cli import options
from entails.cli.output import check_output, emit, format_for


class Suite(StrEnum):
    transfer = "transfer"
    senteval = "senteval"
    sts = "sts"


def evaluate(
    data: Annotated[str, Argument(help="A labelled table or, with --suite, the folder of the suite's files.")],
    model: Annotated[str | None, Option(help=f"{options.MODEL_HELP} For senteval and sts: 'vectors'.")] = None,
    suite: Annotated[Suite | None, Option(help="Run a published suite.")] = None,
    file: Annotated[list[str] | None, Option(metavar="TASK=PATH", help="A suite's file that has another name.")] = None,
    format: Annotated[options.Format | None, Option(help=options.FORMAT_HELP)] = None,
    output: options.Output = None,
    labels: options.Labels = None,
    fast: options.Fast = False,
    backend: options.BackendChoice = options.Backend.auto,
    device: options.Device = None,
    cache: options.Cache = True,
    max_length: options.MaxLength = None,
    ray: options.Ray = None,
    column: options.Columns = None,
    data_labels: options.DataLabels = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Measure a model's accuracy, or run the transfer, SentEval or STS suite."""
    from entails.evaluation.suites.running import run_suite
    from entails.inputs.hub import is_saved_dataset

    files = options.assignments(file, "--file", "rte=glue/RTE/dev.tsv")
    check_output(output, [data, *files.values()])
    spec = options.model_spec(model, fast, backend, device, cache, max_length, ray, labels)
    result: entails.Evaluation | entails.SuiteEvaluation
    if suite:
        result = run_suite(suite.value, Path(data), spec, files, options.reading(column, data_labels, encoding, sheet))
    elif files or (Path(data).is_dir() and not is_saved_dataset(Path(data))):
        raise EntailsError("A folder, or --file, goes with a suite. Add --suite transfer, senteval or sts.")
    else:
        result = entails.evaluate(options.read([data], None, column, data_labels, encoding, sheet)[0], spec)
    emit(entails.render(result, format_for(format, output)), output)
