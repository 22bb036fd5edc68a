"""``entails train``."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

import entails
from entails.cli import options
from entails.cli.output import emit

_LOSS, _SCHEDULE, _MODEL, _VECTORS = "Loss", "Schedule", "Model", "Vector models"


def train(
    model: Annotated[str | None, Option(help="A hub name, a folder, 'vectors' or 'bilstm'.")] = None,
    data: Annotated[list[str] | None, Option(help="Labelled data. Repeat it for several files.")] = None,
    unlabelled: Annotated[list[str] | None, Option(help="Pairs, triples or groups that only the rules use.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder to make. It then works as --model.")
    ] = None,
    rules: Annotated[str | None, Option(help="A rule file, or 'nli', the default.")] = None,
    eval_data: Annotated[list[str] | None, Option(help="What to audit. Default: a part held out of each file.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file with any option. Flags win over it.")] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a finished model, or a run with other settings.")
    ] = False,
    format: Annotated[options.Format, Option(help="Of the audits before and after.")] = options.Format.text,
    weight: Annotated[
        list[str] | None, Option(metavar="RULE=W", help="A rule's weight; 0 turns it off.", rich_help_panel=_LOSS)
    ] = None,
    unlabelled_weight: Annotated[
        list[str] | None, Option(metavar="RULE=W", help="Its weight on unlabelled data.", rich_help_panel=_LOSS)
    ] = None,
    logic: Annotated[str | None, Option(help="product, godel, lukasiewicz or semantic.", rich_help_panel=_LOSS)] = None,
    teacher: Annotated[str | None, Option(help="A model to distil from.", rich_help_panel=_LOSS)] = None,
    unrelated: Annotated[
        float | None,
        Option(help="The weight of teaching that texts of different rows are neutral.", rich_help_panel=_LOSS),
    ] = None,
    head: Annotated[
        str | None,
        Option(help="Train a vector model: symmetric, scores, hm, concat or random.", rich_help_panel=_VECTORS),
    ] = None,
    pooling: Annotated[str | None, Option(help="max, mean, cls or attention.", rich_help_panel=_VECTORS)] = None,
    dimensions: Annotated[int | None, Option(help="The length of a vector.", rich_help_panel=_VECTORS)] = None,
    scores: Annotated[str | None, Option(help="Which scores, with commas between.", rich_help_panel=_VECTORS)] = None,
    form: Annotated[str | None, Option(help="The products as logs or probabilities.", rich_help_panel=_VECTORS)] = None,
    word_vectors: Annotated[
        str | None, Option(help="For the BiLSTM: a GloVe-format file, or a model.", rich_help_panel=_VECTORS)
    ] = None,
    steps: Annotated[int | None, Option(help="Optimiser steps in all.", rich_help_panel=_SCHEDULE)] = None,
    label_steps: Annotated[int | None, Option(help="How many use labels alone.", rich_help_panel=_SCHEDULE)] = None,
    learning_rate: Annotated[float | None, Option(help="Of the stage with rules.", rich_help_panel=_SCHEDULE)] = None,
    batch_size: Annotated[int | None, Option(help="Labelled rows in a step.", rich_help_panel=_SCHEDULE)] = None,
    seed: Annotated[int | None, Option(help="Fixes every draw.", rich_help_panel=_SCHEDULE)] = None,
    labels: Annotated[str | None, Option(help=options.LABELS_HELP, rich_help_panel=_MODEL)] = None,
    label_set: Annotated[str | None, Option(help="Which label set to train.", rich_help_panel=_MODEL)] = None,
    judge: Annotated[
        list[str] | None, Option(metavar="SET=MODEL", help="A fixed model for another set.", rich_help_panel=_MODEL)
    ] = None,
    device: Annotated[str | None, Option(help="cpu, cuda or mps.", rich_help_panel=_MODEL)] = None,
    column: options.Columns = None,
    data_labels: options.DataLabels = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Train a classifier or a vector model, with rules as losses. The same command resumes a killed run."""
    result = entails.train(
        model,
        data or None,
        output,
        unlabelled=unlabelled or None,
        eval_data=eval_data or None,
        config=config,
        rules=rules,
        overwrite=overwrite or None,
        weights=options.numbers(weight, "--weight", "mirror=0.5"),
        unlabelled_weights=options.numbers(unlabelled_weight, "--unlabelled-weight", "mirror=0.5"),
        logic=logic,
        teacher=teacher,
        unrelated=unrelated,
        head=head,
        pooling=pooling,
        dimensions=dimensions,
        scores=options.comma_list(scores),
        form=form,
        word_vectors=word_vectors,
        steps=steps,
        label_steps=label_steps,
        learning_rate=learning_rate,
        batch_size=batch_size,
        seed=seed,
        labels=options.comma_list(labels),
        label_set=label_set,
        judges=options.assignments(judge, "--judge", "topic=MODEL"),
        device=device,
        columns=options.assignments(column, "--column", "premise=question"),
        data_labels=options.comma_list(data_labels),
        encoding=encoding,
        sheet=sheet,
    )
    if os.environ.get("RANK", "0") == "0":
        emit(entails.render(result, format.value), None)
