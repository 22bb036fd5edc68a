"""``entails audit``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails._progress import log
from entails.cli import options
from entails.cli.output import Exit, check_output, emit, format_for


class Format(StrEnum):
    text = "text"
    json = "json"
    html = "html"


def audit(
    data: Annotated[str, Argument(help="A column for each variable, or rows of group and text. '-' reads stdin.")],
    model: Annotated[
        list[str] | None, Option(help=f"{options.MODEL_HELP} Repeat it to compare; SET=MODEL binds a label set.")
    ] = None,
    predictions: Annotated[str | None, Option(help="Saved predictions, in place of a model.")] = None,
    rules: options.Rules = "nli",
    sample: Annotated[
        int | None, Option(min=1, help="Instances to draw per rule. Default: every row, or 1,000 from groups.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Take every instance.")] = False,
    seed: Annotated[int, Option(min=0, help="Fixes the sample and the intervals.")] = 0,
    fail_above: Annotated[
        list[str] | None, Option(metavar="RULE=TAU", help="Exit with 1 if a rule's τ is higher, as in mirror=0.3.")
    ] = None,
    worst: Annotated[int, Option(min=0, help="Violations of each rule to keep in JSON and HTML.")] = 50,
    format: Annotated[Format | None, Option(help=options.FORMAT_HELP)] = None,
    output: options.Output = None,
    labels: options.LabelsPerModel = None,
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
    """Measure how often a model's labels break the rules."""
    from entails.models.loading import ModelSpec

    if sample and every:
        raise EntailsError("--sample and --all exclude each other. Choose one.")
    check_output(output, [data, predictions, rules])
    rule_set = entails.load_rules(rules)
    thresholds = options.numbers(fail_above, "--fail-above", "mirror=0.3")
    for name, limit in thresholds.items():
        rule_set.rule(name)
        if not 0 <= limit <= 1:
            raise EntailsError(f"--fail-above {name}={limit:g}: τ runs from 0 to 1. Write 0.3 or 30%.")

    separate = [predictions] if predictions and Path(predictions).resolve() != Path(data).resolve() else []
    tables = options.read([data, *separate], rule_set, column, data_labels, encoding, sheet)
    table, saved = tables[0], tables[-1] if predictions else None
    running = dict(options.model_spec(None, fast, backend, device, cache, max_length, ray).options)
    bindings = _bindings(model or [], labels or [], set(rule_set.label_sets), running)
    shared: dict[str, Any] = {"rules": rule_set, "sample": "all" if every else sample, "seed": seed, "worst": worst}
    result: entails.Audit | entails.Comparison
    if len(bindings) > 1:
        if predictions:
            raise EntailsError("Both models and saved predictions were given. Choose --model or --predictions.")
        result = entails.compare(table, bindings, **shared)
    else:
        default = ModelSpec(options={**running, "labels": options.comma_list(labels[0] if labels else None)})
        result = entails.audit(table, bindings[0] or default, predictions=saved, **shared)
    chosen = format_for(format, output)
    emit(entails.render(result, chosen), output)
    audits = list(result.models.values()) if isinstance(result, entails.Comparison) else [result]
    raise typer.Exit(_exit_code(audits, thresholds, shown=chosen == "text" and output is None))


def _bindings(
    models: list[str], labels: list[str], label_sets: set[str], running: dict[str, Any]
) -> list[dict[str, Any]]:
    """One binding of label sets to models for each audit. A set that is given one model keeps it in all."""
    from entails.models.loading import ModelSpec

    if labels and len(labels) != max(len(models), 1):
        raise EntailsError("Give --labels once for each --model, in the same order; write 'auto' to skip one.")
    by_set: dict[str, list[ModelSpec]] = {}
    for given, order in zip(models, labels or ["auto"] * len(models), strict=False):
        prefix, equals, rest = given.partition("=")
        label_set, name = (prefix, rest) if equals and prefix in label_sets else ("", given)
        by_set.setdefault(label_set, []).append(ModelSpec(name, {**running, "labels": options.comma_list(order)}))
    count = max(map(len, by_set.values()), default=1)
    if any(len(specs) not in (1, count) for specs in by_set.values()):
        raise EntailsError("To compare, give each label set one model, or the same number of models as the others.")
    return [{label_set: specs[index % len(specs)] for label_set, specs in by_set.items()} for index in range(count)]


def _exit_code(audits: list["entails.Audit"], thresholds: dict[str, float], *, shown: bool) -> Exit:
    crossed = incomplete = False
    for result in audits:
        incomplete |= not result.complete
        for name, rule in result.rules.items():
            if rule.reason and not shown:
                log.info("%s: %s checked: %s", name, "partly" if rule.checked else "not", rule.reason)
            if name not in thresholds:
                continue
            if rule.tau is None:
                incomplete |= not rule.checked
                why = "it applies to no instance" if rule.checked else "it was not checked"
                log.warning("%s: %s has no τ to hold against --fail-above, since %s.", result.model, name, why)
            elif rule.tau > thresholds[name]:
                crossed = True
                log.error("%s: %s has τ = %.4f, above %g.", result.model, name, rule.tau, thresholds[name])
    return Exit.FOUND if crossed else Exit.NOT_CHECKED if incomplete else Exit.DONE
