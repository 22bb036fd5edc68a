"""An audit as one self-contained page."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from entails.evaluation.results import Audit
from entails.reports import formatting


def audit_html(audits: Mapping[str, Audit]) -> str:
    environment = Environment(
        loader=PackageLoader("entails.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for show in (formatting.percent, formatting.interval, formatting.atom, formatting.status, formatting.scope):
        environment.filters[show.__name__] = show
    environment.filters["thousands"] = "{:,}".format
    labels = [label for audit in audits.values() for judge in audit.judges.values() for label in judge.label_shares]
    colours = {
        label: index % 8
        for index, label in enumerate(dict.fromkeys(["entailment", "neutral", "contradiction", *labels]))
    }
    page = environment.get_template("audit.html").render(
        audits=audits, first=next(iter(audits.values())), colours=colours
    )
    return formatting.printable(page)
