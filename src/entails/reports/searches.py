"""An index and its searches as plain text."""

from collections.abc import Sequence

from entails.index.results import IndexChange, IndexInfo, Search
from entails.reports.formatting import one_line, printable
from entails.reports.terminal import table

_PHRASES = {"contradicts": "contradicts", "entails": "entails", "entailed-by": "is entailed by"}


def searches_text(searches: Sequence[Search]) -> str:
    sections = []
    for search in searches:
        rows = [
            [
                one_line(hit.text),
                one_line(hit.statement.place or hit.id),
                f"{hit.probability:.2f}",
                f"{hit.relatedness:.2f}",
                f"{hit.score:.2f}",
            ]
            for hit in search
        ]
        notes = [f"verified by {search.verifier}"] * bool(search.verifier) + ["approximate"] * (not search.exact)
        title = f"What {_PHRASES[search.relation]}: {one_line(search.query)}" + f" ({', '.join(notes)})" * bool(notes)
        found = table(["text", "place", "probability", "relatedness", "score"], rows, text_columns=2)
        sections.append(f"{title}\n{found if rows else 'No statement was there to search.'}")
    return printable("\n\n".join(sections)) + "\n"


def change_text(change: IndexChange) -> str:
    counts = {name: getattr(change, name) for name in ("added", "updated", "unchanged", "removed")}
    done = [f"{count:,} {name}" for name, count in counts.items() if count] + [f"{change.encoded:,} text(s) encoded"]
    return f"{', '.join(done)}. The index holds {change.statements:,} statement(s).\n"


def info_text(info: IndexInfo) -> str:
    lines = [
        f"{info.path} holds {info.statements:,} statement(s) from {info.files:,} file(s): {info.bytes / 1e6:,.1f} MB."
    ]
    lines += [f"model: {info.model} ({info.fingerprint})", f"relatedness: {info.relatedness}"] * bool(info.model)
    lines += [f"{info.truncated:,} text(s) are longer than the model reads."] * bool(info.truncated)
    lines += [f"{info.rounded:,} text(s) were encoded with --fast."] * bool(info.rounded)
    return printable("\n".join([*lines, f"format version: {info.version}"])) + "\n"
