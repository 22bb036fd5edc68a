import gzip

import docx
import matplotlib.pyplot as plt
import pytest

from entails import DataError
from entails.inputs.collecting import collect
from entails.inputs.reading import ReadOptions
from entails.inputs.texts import read_texts

ROW = "Plan: Studio; Fee: $29"
DOCUMENTS = {
    "a.md": "---\ntitle: Skip me\n---\n# Plans\n\nDr. Lee pays **$3.50** for\n`tarn`. It renews\nyearly.\n\n"
    "- First item\n- Second ~~old~~ item\n\n```\nskip = me\n```\n\n## Fees\n\n"
    "| Plan | Fee |\n|--|--|\n| Studio | $29 |\n",
    "a.rst": ":title:\n\nPlans\n=====\n\nDr. Lee pays **$3.50** for\n:term:`tarn <cli>`. It renews\nyearly.\n\n"
    "* First item\n* Second item\n\n.. code-block:: sh\n   :linenos:\n\n   skip = me\n\nFees\n----\n\n"
    "====== ===\nPlan   Fee\n====== ===\nStudio $29\n====== ===\n",
    "a.html": "<title>Skip me</title>\n<script>skip('<p>me')</script>\n<nav><p>Skip me</nav>\n<h1>Plans</h1>\n\n"
    "<p>Dr. Lee pays <b>&#36;3.50</b> for\n<code>tarn</code>. It renews\nyearly.\n<ul>\n<li>First item\n"
    "<li>Second <del>old</del> item</ul>\n<pre>skip = me</pre>\n<h2>Fees</h2>\n"
    "<table><tr><th>Plan<th>Fee\n<tr><td><p>Studio</p><td>$29</table>",
    "a.txt": "\n\nPlans\n=====\n\nDr. Lee pays $3.50 for\ntarn. It renews\nyearly.\n\n- First item\n2) Second item\n\n"
    f"FEES\n\n{ROW}\n",
}


def read(*paths, exclude=()):
    return collect(paths, ReadOptions(), exclude)


def statements(path):
    return read(path).files[path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_format_gives_the_same_statements_with_their_lines_and_headings(name, encoding, write):
    found = statements(write(name, DOCUMENTS[name].replace("\n", "\r\n").encode(encoding)))
    assert [(statement.line, statement.text, statement.headings) for statement in found[:-1]] == [
        (6, "Dr. Lee pays $3.50 for tarn.", ("Plans",)),
        (7, "It renews yearly.", ("Plans",)),
        (10, "First item", ("Plans",)),
        (11, "Second item", ("Plans",)),
    ]
    assert (found[-1].text, [heading.title() for heading in found[-1].headings]) == (ROW, ["Plans", "Fees"])
    assert "Studio" in DOCUMENTS[name].split("\n")[found[-1].line - 1]


def test_sphinx_directives_give_their_text_and_no_other_file_is_read(write):
    secret = write("secret.txt", "A secret.")
    source = "Intro.\n\n.. function:: f(x)\n   :noindex:\n\n   It returns x.\n\n"
    source += f".. deprecated:: 2.0 Use g instead.\n\n.. include:: {secret}\n"
    found = statements(write("a.rst", source))
    assert [(statement.line, statement.text) for statement in found] == [
        (1, "Intro."),
        (6, "It returns x."),
        (8, "Use g instead."),
    ]


def test_lines_of_facts_stay_apart_and_wrapped_lines_join(write):
    text = "Alice lives in Paris\nBob lives in Rome\n\n"
    text += "The head office of the company moved last year from\nGhent to Lille.\n"
    assert [s.line for s in statements(write("a.txt.gz", gzip.compress(text.encode())))] == [1, 2, 4]


def test_word_files(tmp_path):
    document = docx.Document()
    document.add_heading("Fees")
    document.add_paragraph("It renews yearly. It can be cancelled.")
    for row, values in zip(document.add_table(2, 2).rows, [("Plan", "Fee"), ("Studio", "$29")], strict=True):
        row.cells[0].text, row.cells[1].text = values
    document.save(tmp_path / "a.docx")
    found = statements(tmp_path / "a.docx")
    assert [(s.line, s.text) for s in found] == [(2, "It renews yearly."), (2, "It can be cancelled."), (4, ROW)]
    assert (found[0].unit, found[0].headings) == ("paragraph", ("Fees",))


def test_pdf_text_is_read_and_a_scan_is_listed(tmp_path):
    for name, draw in (
        ("text", lambda f: f.text(0.1, 0.5, "It renews\nyearly.")),
        ("scan", lambda f: f.figimage([[0, 1]])),
    ):
        draw(figure := plt.Figure())
        figure.savefig(tmp_path / f"{name}.pdf")
    found = read(tmp_path)
    assert [(s.text, s.unit, s.line) for s in found.files[tmp_path / "text.pdf"]] == [("It renews yearly.", "page", 1)]
    assert [(unread.path, "OCR" in unread.reason) for unread in found.unread] == [(str(tmp_path / "scan.pdf"), True)]


@pytest.mark.parametrize("name", ["bad.pdf", "bad.docx", "bad.md"])
def test_a_damaged_file_is_listed_in_a_folder_and_is_an_error_if_named(name, write, tmp_path):
    bad, good = write(name, b"\0\1"), write("good.md", "Fine.")
    found = read(tmp_path)
    assert (list(found.files), [unread.path for unread in found.unread]) == ([good], [str(bad)])
    with pytest.raises(DataError, match=name):
        read(bad)


def test_walking_honours_gitignore_files_and_exclusions(write, tmp_path):
    for folder in (".git", "docs/build", "docs/old", "docs/api"):
        (tmp_path / folder).mkdir(parents=True)
    write(".gitignore", "build/\n*.draft.md\n!\n"), write("docs/api/.gitignore", "!kept.draft.md\n")
    for name in ("a.md", "b.draft.md", "build/c.md", "old/d.md", "api/kept.draft.md", "e.py"):
        write(f"docs/{name}", "A text.")
    (tmp_path / "docs/loop").symlink_to(tmp_path)
    assert sorted(path.name for path in read(tmp_path / "docs", exclude=["old/"]).files) == ["a.md", "kept.draft.md"]
    assert [path.name for path in read(tmp_path / "docs/build").files] == ["c.md"]


def test_a_tables_row_stays_one_statement_with_its_columns(write):
    (found,) = statements(write("a.csv", "ID;Text;Scope;team;note\n007;One. Two.;eu; ops;\n"))
    assert (found.id, found.text, found.scope, found.metadata, found.line) == (
        "007",
        "One. Two.",
        "eu",
        {"team": "ops"},
        2,
    )


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.md", "---\n" + "# Title\n\nKept.\n\nNote: this.\n\n" * 30 + "---\n", ["Kept.", "Note: this."] * 30),
        ("a.md", "!!! warning\n\n    Never delete it.\n\n        code\n\nEnd.", ["Never delete it.", "End."]),
        ("a.md", "Run as <user> for <del>$10</del> <b>$20</b>.", ["Run as <user> for $20."]),
        ("a.html", "<p>Was <s>ten</p><p>Kept.</p><nav><p>Never closed.", ["Was", "Kept.", "Never closed."]),
        ("a.html", "<p>Up to 10<sup>6</sup> rows.", ["Up to 10^6 rows."]),
        (
            "a.html",
            "<table><tr><th>Plan<th>Tier<tr><th colspan=2>Paid<tr><td rowspan=2>Pro<td>Monthly<tr><td>Yearly</table>",
            ["Paid", "Plan: Pro; Tier: Monthly", "Plan: Pro; Tier: Yearly"],
        ),
        ("a.html", "<table><tr><th>Only<th>headers</table>", ["Only; headers"]),
        ("a.html", "<table><tr><td><h1>Page</h1><p>One.<p>Two.</table>", ["One.", "Two."]),
        ("a.rst", "Timeout\n   Thirty seconds.\n\n:Port: 8080\n", ["Timeout: Thirty seconds.", "Port: 8080"]),
        ("a.rst", ".. |n| replace:: Acme\n\nThe |n| service\n  is free.\n", ["The Acme service is free."]),
        ("a.rst", ".. deprecated:: 2.0 use g.\n\n.. testimonial::\n\n   Fine.\n", ["use g.", "Fine."]),
        (
            "a.txt",
            "DO NOT STORE PASSWORDS HERE\n\nIt takes days.\n---\nMore.",
            ["DO NOT STORE PASSWORDS HERE", "It takes days.", "More."],
        ),
        (
            "a.txt",
            "The most seats on this plan is\n25.\nAsk for more.",
            ["The most seats on this plan is 25.", "Ask for more."],
        ),
        (
            "a.txt",
            "The most seats on this plan is\n25. Ask for more.",
            ["The most seats on this plan is 25.", "Ask for more."],
        ),
        ("a.txt", "id\ttext\n1\tA dog runs. It is fast.\n", ["A dog runs. It is fast."]),
    ],
)
def test_no_prose_is_lost_or_changed(name, source, expected, write):
    assert [statement.text for statement in statements(write(name, source))] == expected


def test_what_a_folder_holds_besides_is_mentioned(write, tmp_path, messages):
    write("a.adoc", "Text."), write("b.csv", "text\nA."), write("c.md", "Text.")
    (tmp_path / "elsewhere").symlink_to(tmp_path.parent)
    assert sorted(unread.path for unread in read(tmp_path).unread) == [
        str(tmp_path / "a.adoc"),
        str(tmp_path / "elsewhere"),
    ]
    assert "1 .csv" in messages.text


def test_a_sentence_with_the_word_text_is_no_header(write):
    lines = ["We accept email, text, or calls.", "Shops open, mostly, on Sunday."]
    assert read_texts(str(write("q.txt", "\n".join(lines))), ReadOptions()) == lines
