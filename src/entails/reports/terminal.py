"""Results as plain text tables."""

import io
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from entails.evaluation.repairing import Repair
from entails.evaluation.results import Audit, Rates, Violation
from entails.reports.formatting import atom, interval, one_line, percent, printable, scope, status
from entails.training.results import Training

_SHOWN_VIOLATIONS = 2
_LEGEND = (
    "ρ = violations / instances. τ = violations / applicable instances.\n"
    "chance τ is what guessing at the model's own label shares would score."
)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Never narrowed to fit a screen, since a cut figure misleads."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(header):
        grid.add_column(Text(title), justify="left" if position < text_columns else "right")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    page = io.StringIO()
    Console(file=page, width=1000, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def audit_text(audits: Mapping[str, Audit]) -> str:
    first = next(iter(audits.values()))
    several = len(audits) > 1
    rows, notes = [], []
    for rule in first.rules:
        for model, audit in audits.items():
            result, names = audit.rules[rule], [rule, model] if several else [rule]
            if result.reason:
                notes.append(f"{rule}{f' ({model})' if several else ''}: {status(result)}: {result.reason}")
            if result.skipped and audit is first:
                notes.append(f"{rule}: {result.skipped:,} left out for want of a gold label or a fact.")
            rows.append([*names, *(_figures(result) if result.checked else ["not checked"])])
            if len(result.clauses) > 1 and not several:
                rows += [[f"  {clause.clause}", *_figures(clause)] for clause in result.clauses]
    header = ["rule", *["model"] * several, "instances", "applicable", "violations", "ρ", "τ", "95% CI", "chance τ"]
    sections = [
        f"{first.data}: {scope(first)}",
        table(header, rows, text_columns=1 + several),
        "\n".join(line for audit in audits.values() for line in _judge_lines(audit)),
        "\n".join(notes),
    ]
    for rule, result in () if several else first.rules.items():
        if shown := result.worst[:_SHOWN_VIOLATIONS]:
            sections.append(f"Worst violations of {rule}:\n" + "\n".join(map(_violation, shown)))
    return printable("\n\n".join(filter(None, [*sections, _LEGEND]))) + "\n"


def _figures(rates: Rates) -> list[str]:
    counts = [f"{count:,}" for count in (rates.instances, rates.applicable, rates.violations)]
    return [*counts, percent(rates.rho), percent(rates.tau), interval(rates.tau_interval), percent(rates.chance_tau)]


def _judge_lines(audit: Audit) -> Iterable[str]:
    for label_set, judge in audit.judges.items():
        yield f"{label_set + ': ' if label_set else ''}{judge.model} judged {judge.judged:,} distinct inputs"
        if judge.label_shares:
            yield "  " + ", ".join(f"{label} {percent(share)}" for label, share in judge.label_shares.items())
        if judge.accuracy is not None:
            yield f"  accuracy {percent(judge.accuracy)} on {judge.labelled:,} with gold labels"
        if judge.truncated:
            yield f"  {judge.truncated:,} truncated"


def _violation(violation: Violation) -> str:
    lines = [f"  {violation.clause}" + (f"   [{violation.place}]" if violation.place else "")]
    lines += [f"    {variable}: {one_line(text)}" for variable, text in violation.texts.items()]
    verdicts = [
        f"{one_line(atom(item))} = {item.label}"
        + (f" {item.probabilities[item.label]:.2f}" if item.label in item.probabilities else "")
        for item in violation.evidence
    ]
    return "\n".join([*lines, f"    {'; '.join(verdicts)}"])


def before_and_after(before: Audit, after: Audit) -> str:
    rows, notes = [], []
    for rule, old in before.rules.items():
        new = after.rules[rule]
        if new.reason and not (new.optional and any(other.checked for other in after.rules.values())):
            notes.append(f"{rule}: {status(new)}: {new.reason}")
        if new.checked:
            counts = [f"{old.applicable:,} → {new.applicable:,}", f"{old.violations:,} → {new.violations:,}"]
            rates = [f"{percent(old.rho)} → {percent(new.rho)}", f"{percent(old.tau)} → {percent(new.tau)}"]
            rows.append([rule, f"{new.instances:,}", *counts, *rates])
    header = ["rule", "instances", "applicable", "violations", "ρ", "τ"]
    return "\n".join([*([table(header, rows)] if rows else []), *notes])


def repair_text(result: Repair, most_changes: int | None = None) -> str:
    shown = result.changes[:most_changes]
    lines = [
        f"{change.place}: {change.was} → {change.label}   {' | '.join(one_line(text, 50) for text in change.texts)}"
        for change in shown
    ]
    if len(shown) < len(result.changes):
        lines.append(
            f"… and {len(result.changes) - len(shown):,} more. Each has 'was' in the output; --report lists all."
        )
    proof = "" if result.optimal else " Time ran out: the labels are valid, but not proven optimal."
    summary = f"Changed {len(result.changes):,} label(s) in {len(result.rows):,} rows.{proof}"
    return (
        printable("\n\n".join(filter(None, ["\n".join(lines), before_and_after(result.before, result.after), summary])))
        + "\n"
    )


def training_text(result: Training) -> str:
    sections = []
    for before, after in zip(result.before, result.after, strict=True):
        lines = [after.data, before_and_after(before, after)]
        for label_set, new in after.judges.items():
            old = before.judges[label_set]
            shares = [(label, old.label_shares[label], share) for label, share in new.label_shares.items()]
            figures = [*shares, *([("accuracy", old.accuracy, new.accuracy)] if new.labelled else [])]
            lines.append(", ".join(f"{name} {percent(was)} → {percent(now)}" for name, was, now in figures))
        sections.append("\n".join(lines))
    return printable("\n\n".join([*sections, f"Trained for {result.steps:,} steps. Saved to {result.output}."])) + "\n"
