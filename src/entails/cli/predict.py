"""``entails predict``."""

import os
from typing import Annotated

from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails.cli import options
from entails.cli.output import check_output, emit_rows


def predict(
    pairs: Annotated[str, Argument(help="A table of pairs, texts or groups; '-' for stdin; or a premise.")],
    hypothesis: Annotated[str | None, Argument(help="The hypothesis, after a premise.")] = None,
    model: Annotated[str | None, Option(help=options.MODEL_HELP)] = None,
    both_orders: Annotated[bool, Option("--both-orders", help="Add each swapped pair, for audit or repair.")] = False,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Copy this column to the output.")] = None,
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
    """Label pairs of sentences, as JSON Lines."""
    if hypothesis is not None and os.path.isfile(pairs) and os.path.isfile(hypothesis):  # noqa: PTH113
        raise EntailsError(
            "Both arguments are files, and two arguments are read as sentences. Give one file; -o names the output."
        )
    check_output(output, [pairs] if hypothesis is None else [], rows=True)
    data = (
        options.read([pairs], None, column, data_labels, encoding, sheet)[0]
        if hypothesis is None
        else [(pairs, hypothesis)]
    )
    spec = options.model_spec(model, fast, backend, device, cache, max_length, ray, labels)
    emit_rows(entails.predict(data, spec, both_orders=both_orders, keep=keep or ()).rows, output)
