import contextlib
import csv
import gzip
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from helpers import LABELS, C, E, N
from hypothesis import given, settings
from hypothesis import strategies as st

from entails import DataError, read_table
from entails.inputs import cells
from entails.inputs.columns import known_keys
from entails.inputs.formats import table_from_bytes

HEADER = ("premise", "hypothesis", "label")
ROWS = [('He said "no", twice.', "n/a", E), ("None", "Café; thé,\nand more", N), ("1984", "A\ttab", C)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def pairs(source, **options):
    table = read_table(source, **options)
    texts = [cells.texts(table, table.find(role)) for role in HEADER[:2]]
    return list(zip(*texts, cells.labels(table, table.find("gold") or table.find("label"), LABELS), strict=True))


def delimited(rows, separator=",", **options):
    page = io.StringIO()
    csv.writer(page, delimiter=separator, **options).writerows(rows)
    return page.getvalue()


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"part {number}")
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def parquet():
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), data)
    return data.getvalue()


FILES = {
    "plain.csv": delimited([HEADER, *ROWS]),
    "quoted.csv": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "semicolons.csv": delimited([HEADER, *ROWS], ";").encode("cp1252"),
    "stated.csv": "sep=|\n" + delimited([HEADER, *ROWS], "|"),
    "excel.txt": delimited([HEADER, *ROWS], "\t").encode("utf-16"),
    "marked.csv": delimited([HEADER, *ROWS]).encode("utf-8-sig"),
    "titled.csv": delimited([["Pairs, May"], [], [" Sentence 1", "SENTENCE_2 ", "Gold Label"], [""] * 3, *ROWS, []]),
    "lines.jsonl": RECORDS,
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "lines.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "book.xlsx": workbook([["Pairs"], HEADER, *ROWS[:2], (1984, *ROWS[2][1:])]),
    "stored.parquet": parquet(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows_from_a_file_and_from_standard_input(name, write, monkeypatch):
    path = write(name, FILES[name])
    assert pairs(path) == ROWS
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert pairs("-") == ROWS


def test_data_sets_carry_their_label_order(tmp_path):
    import datasets

    labelled = datasets.Dataset.from_list(RECORDS).cast_column("label", datasets.ClassLabel(names=[C, E, N]))
    assert labelled["label"][:] == [1, 2, 0]
    labelled.save_to_disk(tmp_path / "saved")
    labelled.to_parquet(tmp_path / "repository" / "test.parquet")
    datasets.DatasetDict(train=labelled, test=labelled).save_to_disk(tmp_path / "splits")
    for source in (
        labelled,
        tmp_path / "saved",
        tmp_path / "repository" / "test.parquet",
        f"hf:{tmp_path}/repository:test",
        f"hf:{tmp_path}/splits:test",
    ):
        assert pairs(source) == ROWS
    assert pairs(labelled, data_labels=LABELS) == ROWS
    with pytest.raises(DataError, match="has the splits train, test"):
        read_table(tmp_path / "splits")


def test_a_data_frame_reads():
    import pandas

    assert pairs(pandas.DataFrame([*RECORDS, {"premise": "a", "hypothesis": "b"}])) == [*ROWS, ("a", "b", None)]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("closing", ["five", 'five"', '"five', 'a "five" b'])
def test_a_stray_quote_never_swallows_rows(write, separator, closing):
    rows = [('"one', "two", E), ("three", "four", N), (closing, "six", C), ("seven", "eight", E)]
    assert pairs(write("stray.txt", "\n".join(separator.join(row) for row in [HEADER, *rows]))) == rows


def test_quotes_in_an_unquoted_tsv_are_text(write):
    rows = [('"Stop!"', '"He shouted', E), ('"Go," she said.', 'It was "late"', N), ('"a', 'b"', C)]
    assert pairs(write("raw.tsv", "\n".join("\t".join(row) for row in [HEADER, *rows]))) == rows


def test_integer_labels_need_an_order_and_minus_one_is_unlabelled(write):
    path = write("numbers.csv", "premise,hypothesis,label\na,b,-1\nc,d,2\ne,f,-\ng,h,0.0\n")
    with pytest.raises(DataError, match=r"numbers\.csv, line 3: .*--data-labels"):
        pairs(path)
    assert [row[2] for row in pairs(path, data_labels=LABELS)] == [None, C, None, E]


def test_columns_can_be_chosen(write):
    path = write("own.csv", "q,answer,premise,label\nwhy,because,unused,Neutral \n")
    assert pairs(path, columns={"premise": "q", "hypothesis": "answer"}) == [("why", "because", N)]
    with pytest.raises(DataError, match="Did you mean 'answer'"):
        read_table(path, columns={"premise": "q", "hypothesis": "anser"})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "premise,hypothesis,label\na,b,neutral\nc,d,e,neutral\n", "a.csv, line 3: 4 cell"),
        ("a.csv", "premise,hypothesis,label\na,b\n", "a.csv, line 2: 2 cell"),
        ("a.csv", 'premise,hypothesis,label\n"a\nb",c,neutral\n\nd,,neutral\n', "line 5: 'hypothesis' is empty"),
        ("a.csv", "premise,hypothesis,label\na,b,nuetral\n", "line 2: .* Did you mean 'neutral'"),
        ("a.csv", 'premise,hypothesis,label\n"a, b,c,neutral\n', "line 2: a quote is never closed"),
        ("a.csv", "premise,Premise,label\na,b,neutral\n", "both mean 'premise'"),
        ("a.csv", "premise,hypothesis,label\n", "has no rows"),
        ("a.csv", "premise,hypothesis\né,é\n".encode() + b"\xff,a\n", "line 3: not valid UTF-8"),
        ("a.jsonl", '{"premise": "a", "hypothesis": "b"}\n\n{"premise": \n', "a.jsonl, line 3: not valid JSON"),
        ("a.jsonl", '{"premise": "a", "hypothesis": "b"}\n7\n', "line 2: '7' is not a row"),
        ("a.jsonl", '{"premise": ["a"], "hypothesis": "b"}\n', "line 1: 'premise' is .* not a text"),
        ("a.json", '[{"premise": "a", "hypothesis": "b"},\n', "never closed"),
        ("a.csv.gz", gzip.compress(b"premise,hypothesis\n" * 99)[:-9], "damaged gzip"),
        ("a.parquet", b"PAR1 and no more", "damaged Parquet"),
        ("a.xlsx", b"PK\x03\x04 and no more", "not a readable workbook"),
        ("a.xlsx", workbook([HEADER, ROWS[0]], [HEADER, ROWS[1]]), "--sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_is_refused_with_its_place(write, name, content, message):
    with pytest.raises(DataError, match=message):
        pairs(write(name, content))


def test_the_publishers_formats_load_whole(shared_data):
    for path in sorted((shared_data / "raw_formats").iterdir()):
        lines = path.read_text("utf-8").strip("\n").split("\n")
        has_header = path.suffix != ".jsonl" and "scitail" not in path.name
        rows = pairs(path)
        assert len(rows) == len(lines) - has_header, path.name
        assert sum(label is not None for _, _, label in rows) > 0.9 * len(rows), path.name
        if path.suffix != ".jsonl":
            assert all(premise in line for (premise, _, _), line in zip(rows, lines[has_header:], strict=True))
    scitail = pairs(shared_data / "raw_formats" / "scitail_1.0_test.rebuilt.tsv")
    assert {label for _, _, label in scitail} == {E, "not_entailment"}


sentences = st.lists(st.sampled_from(["a", "b,", '"', '"c"', "é;", "it's", "x\ny"]), min_size=1, max_size=5).map(
    " ".join
)


@given(st.lists(st.tuples(sentences, sentences, st.sampled_from(LABELS)), min_size=1), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_comes_back(rows, separator):
    table = table_from_bytes(delimited([HEADER, *rows], separator).encode(), "t.csv", known_keys(), None, None)
    assert [tuple(row.values()) for row in table.rows] == rows


@settings(max_examples=400)
@given(st.lists(st.sampled_from([b"premise", b"label", b"null", *(bytes([c]) for c in b',;\t"\n\r{}[]:1 \xff\\')])))
def test_any_bytes_read_or_raise_a_data_error(pieces):
    with contextlib.suppress(DataError):
        table = table_from_bytes(b"".join(pieces), "fuzz", known_keys(), None, None)
        assert len(table.rows) == len(table.lines)


def test_rows_between_distant_stray_quotes_survive_spaces_after_their_commas(write):
    middle = "".join(f"p{n},h{n},neutral\n" for n in range(20))
    path = write(
        "a.csv", f'premise,hypothesis,label\n"A man runs, He moves, entailment\n{middle}It is 12",long,neutral\n'
    )
    assert len(pairs(path)) == 22


@pytest.mark.parametrize(
    "rows",
    [
        [("premise", "hypothesis"), ("It cost 1,000\nlast year", "It was dear")],
        [("text",), ("Hi team,\nplease refund me",)],
    ],
)
def test_a_cell_with_line_breaks_that_might_be_rows_stays_whole_with_a_warning(write, rows, messages):
    assert [tuple(row.values()) for row in read_table(write("a.csv", delimited(rows))).rows] == rows[1:]
    assert "line 2: a quoted cell runs over several lines" in messages.text


def test_a_quoted_header_means_standard_quoting(write, messages):
    rows = [("a,b,c\nd,e,f\ng", "h", E)]
    assert pairs(write("a.csv", delimited([HEADER, *rows], quoting=csv.QUOTE_ALL))) == rows
    assert messages.text == ""


@pytest.mark.parametrize("header", ["sentence,answer", "q,answer"])
def test_a_data_row_of_known_words_does_not_displace_the_header(write, header):
    assert len(read_table(write("a.csv", f"{header}\nfirst,a\ncontext,a\nthird one,b\n"))) == 3


def test_one_json_row_that_holds_a_list_is_one_row(write):
    assert pairs(write("a.jsonl", [RECORDS[0] | {"annotations": [RECORDS[1]]}])) == ROWS[:1]
