"""``entails repair``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails._progress import log
from entails.cli import options
from entails.cli.output import Exit, check_output, emit, emit_rows, format_for

_SHOWN_CHANGES = 20


def repair(
    predictions: Annotated[str, Argument(help="Rows such as 'entails predict' writes. '-' reads stdin.")],
    rules: options.Rules = "nli",
    output: options.Output = None,
    time_limit: Annotated[
        float, Option(min=0, help="Seconds for the solver, after which it gives its best valid answer. 'inf' for none.")
    ] = 300,
    report: Annotated[Path | None, Option(help="Write every change and both audits here, as .json or text.")] = None,
    column: options.Columns = None,
    data_labels: options.DataLabels = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Change predictions to the most probable labels that satisfy the rules."""
    from entails.reports.terminal import repair_text

    check_output(output, [rules], rows=True)  # the input may be replaced: its rows all carry over
    check_output(report, [predictions, rules])
    if report and (format_for(None, report) == "html" or report == output):
        raise EntailsError("Give --report a .json or .txt file of its own.")
    rule_set = entails.load_rules(rules)
    (table,) = options.read([predictions], rule_set, column, data_labels, encoding, sheet)
    result = entails.repair(table, rules=rule_set, time_limit=time_limit)
    emit_rows(result.rows, output)
    if report:
        emit(entails.render(result, format_for(None, report)), report)
    log.info("%s", repair_text(result, _SHOWN_CHANGES).rstrip())
    if not any(rule.checked for rule in result.after.rules.values()):
        log.warning("No rule applied to these rows. To repair pairs, save them with 'entails predict --both-orders'.")
    raise typer.Exit(Exit.DONE if result.after.complete else Exit.NOT_CHECKED)
