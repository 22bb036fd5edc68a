import shutil
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
from animals import LABELLED
from helpers import TINY_ENCODER, C, E, N, answering

import entails
from entails import DataError, Index, ModelError
from entails.index import neighbours, searching
from entails.index.ranking import RELATIONS

FACTS = [
    {"id": "open", "text": "The shop is open on Sundays.", "team": "retail", "year": 2024, "tags": ["hours", "web"]},
    {"id": "shut", "text": "The shop is never open on Sundays.", "team": "legal", "year": 2025},
    {"id": "dog", "text": "A brown dog is running across a muddy field.", "team": "retail"},
    {"id": "animal", "text": "An animal is outside."},
    {"id": "tax", "text": "Nobody has to pay the new tax."},
]
MANY = sorted({row[role] for row in LABELLED for role in ("premise", "hypothesis")})


@pytest.fixture
def facts(bundled, tmp_path):
    with Index(tmp_path / "facts.db", bundled) as index:
        index.add(FACTS)
        yield index


@pytest.fixture
def small(tiny_vectors, tmp_path):
    with Index(tmp_path / "small.db", tiny_vectors, relatedness=TINY_ENCODER) as index:
        yield index


def ids(search):
    return [hit.id for hit in search]


def test_search_tells_apart_what_cosine_cannot(facts):
    assert ids(facts.search("The shop opens on Sundays.", "contradicts", k=1)) == ["shut"]
    assert ids(facts.search("The shop opens on Sundays.", "entails", k=1)) == ["open"]
    assert ids(facts.search("The shop opens on Sundays.", "contradicts", k=1, weight=0)) == ["open"]
    implying, implied = (
        facts.search("A dog is outside.", way, where={"id": "dog"}).results[0] for way in ("entails", "entailed-by")
    )
    assert implying.probability > 0.5 > implied.probability


def test_filters(facts):
    def found(**where):
        return sorted(ids(facts.search("The shop is open.", where=where)))

    assert found(team="retail") == ["dog", "open"]
    assert found(Team=["retail", "legal"], year="2025") == found(year=2025.0) == ["shut"]
    assert found(tags="web") == ["open"]
    assert found(team="x' OR '1'='1") == []
    with pytest.raises(DataError, match="Did you mean 'team'"):
        found(taem="retail")


def test_a_verifier_ranks_the_shortlist_again_reading_the_result_first_or_last(facts):
    judge = answering(
        {"Nobody has to pay the new tax.q": E, "qAn animal is outside.": E, "qThe shop is open on Sundays.": C}
    )
    assert [ids(facts.search("q", way, k=1, verify=judge)) for way in RELATIONS] == [["open"], ["tax"], ["animal"]]
    with pytest.raises(ModelError, match="no label contradiction"):
        facts.search("q", verify=entails.load_judge(lambda pairs: [N] * len(pairs), labels=[E, N]))


@pytest.mark.parametrize("way", RELATIONS)
def test_results_are_the_best_scores_among_the_most_related_texts(small, tiny_vectors, way, monkeypatch):
    monkeypatch.setattr(searching, "POOL", 30)
    small.add(MANY)
    query, relation = "The old dog runs.", RELATIONS[way]
    cosines = {hit.text: hit.relatedness for hit in small.search(query, way, k=30, weight=0)}
    pairs = [(text, query) if relation.as_premise[0] else (query, text) for text in cosines]
    chances = [row[relation.label] for row in entails.predict(pairs, tiny_vectors)]
    expected = sorted(
        (cosines[text] + relation.weight * np.log(p) for text, p in zip(cosines, chances, strict=True)), reverse=True
    )
    np.testing.assert_allclose([hit.score for hit in small.search(query, way, k=5)], expected[:5], atol=1e-4)


def test_faiss_takes_over_past_a_size_and_follows_every_change(small, tiny_vectors, tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "APPROXIMATE_FROM", 100)
    small.add([{"id": text, "text": text, "odd": number % 2} for number, text in enumerate(MANY)])

    def agree(index, **options):
        rough, exact = (index.search_many(MANY[:3], k=5, exact=flag, **options) for flag in (None, True))
        assert ([ids(found) for found in rough], rough[0].exact) == ([ids(found) for found in exact], False)
        return ids(rough[0])

    best = agree(small)
    agree(small, where={"odd": 1})
    small.remove(best[:1])
    small.add([{"id": "new", "text": best[1] + "."}])
    assert best[0] not in agree(small)
    with Index(tmp_path / "small.db") as reopened:  # from a cached copy that is now out of date
        assert agree(reopened) == agree(small)
        assert ids(reopened.search(best[1] + ".", weight=0, k=1)) == ["new"]


def test_rows_are_added_updated_and_removed_and_unchanged_text_is_not_encoded(small):
    assert small.add(FACTS).encoded == 5
    change = small.add([FACTS[0], FACTS[1] | {"team": "ops"}, FACTS[2] | {"text": "A cat."}, "A cat.", "A cat."])
    assert (change.added, change.updated, change.unchanged, change.encoded, change.statements) == (1, 2, 1, 1, 6)
    assert [hit.text for hit in small.search("A cat.", weight=0, k=2)] == ["A cat."] * 2
    with pytest.raises(DataError, match="no id 'gone', so nothing was removed"):
        small.remove(["dog", "gone"])
    assert small.remove(["dog"]).statements == 5
    assert small.search("A cat.", weight=0, k=1).results[0].text == "A cat."
    with pytest.raises(DataError, match="row 2: the id 'open' is also that of"):
        small.add([FACTS[0], FACTS[0]])


def test_a_folder_is_kept_in_step(small, write, tmp_path):
    (tmp_path / "docs").mkdir()
    first, second = write("docs/a.md", "# Hours\n\nIt opens. It shuts.\n"), write("docs/b.md", "It rains.\n")
    third, beside = write("docs/c.md", "It snows.\n"), write("docs2.md", "It stays.\n")
    small.add_files(tmp_path / "docs", beside)
    kept = small.statements({"path": first})[1]
    write("docs/a.md", "# Hours\n\nIt is new.\n\nIt shuts.\n"), second.unlink(), write("docs/c.md", b"\0")
    change = small.add_files(tmp_path / "docs")
    assert (change.added, change.updated, change.removed, change.encoded) == (1, 1, 2, 1)
    assert [unread.path for unread in change.unread] == [str(third)]
    assert [(s.id, s.line) for s in small.statements({"heading": "Hours"}) if s.text == kept.text] == [(kept.id, 5)]
    assert small.remove_files(tmp_path / "docs").removed == 3
    assert [statement.text for statement in small.statements()] == ["It stays."]


def test_two_files_may_use_the_same_ids(small, write):
    small.add_files(write("a.jsonl", [{"id": 1, "text": "One."}]), write("b.jsonl", [{"id": 1, "text": "Two."}]))
    assert [(statement.id, statement.text) for statement in small.statements()] == [("1", "One."), ("1", "Two.")]


def test_a_project_moves_with_its_index_and_model(tiny_vectors, write, tmp_path):
    shutil.copytree(tiny_vectors, tmp_path / "old" / "model")
    with Index(tmp_path / "old/i.db", tmp_path / "old/model", relatedness=TINY_ENCODER) as index:
        index.add_files(write("old/a.md", "It rains."))
    (tmp_path / "old").rename(tmp_path / "new")
    with Index(tmp_path / "new/i.db") as index:
        assert index.add_files(tmp_path / "new/a.md").unchanged == 1
        assert index.search("It pours.").results[0].statement.path == str(tmp_path / "new/a.md")


def test_vectors_of_two_models_are_never_mixed_and_rebuild_changes_models(tiny_vectors, bundled, tmp_path):
    model, path = shutil.copytree(tiny_vectors, tmp_path / "model"), tmp_path / "i.db"
    with Index(path, model, relatedness=TINY_ENCODER) as index:
        index.add(FACTS)
        content = index.statements()
    (model / "results.json").write_text("{}")
    with Index(path) as index:
        assert len(index.search("A shop.")) == 5
    weights = model / "2_Dense/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    for wanted, message in ((None, "its weights have changed"), (bundled, "not of vectors")):
        with Index(path, wanted) as index:
            for refused in (lambda: index.search("A shop."), lambda: index.add(["A new text."])):
                with pytest.raises(ModelError, match=f"{message}.*index rebuild"):
                    refused()
    shutil.rmtree(model)
    with Index(path) as follower, Index(path, bundled) as index:
        assert (follower.statements(), follower.info().statements) == (content, 5)
        assert index.rebuild().encoded == 5
        assert (index.statements(), index.info().fingerprint) == (content, bundled.fingerprint)
        assert ids(follower.search("The shop opens on Sundays.", k=1)) == ["shut"]


def test_other_files_and_newer_formats_are_refused_and_left_as_they_are(write, tmp_path):
    Index(tmp_path / "new.db").close()
    for name, statement in (("new.db", "PRAGMA user_version = 2"), ("other.db", "CREATE TABLE t (x)")):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    write("notes.md", "My notes. " * 50)
    for name, message in (("new.db", "version 2.*Upgrade"), ("other.db", "not an index"), ("notes.md", "not an index")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(DataError, match=message):
            Index(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_the_commands(cli, write, tmp_path):
    index, table = tmp_path / "i.db", write("facts.jsonl", [*FACTS, {"id": "x", "text": "[red]\x1b[2J"}])
    assert "6 added" in cli("index", "add", index, table).out
    assert cli("index", "info", index, "--format", "json").json["statements"] == 6
    query = ["search", index, "The shop opens on Sundays.", "--relation", "contradicts"]
    (best,) = cli(*query, "-k", 1, "--verify", "--shortlist", 3, "--format", "json").json["results"]
    assert (best["id"], best["line"], best["metadata"]["team"], best["probability"] > 0.9) == ("shut", 2, "legal", True)
    assert "[red]\\u001b[2J" in cli(*query).out
    several = cli(
        "search", index, "--queries", write("q.txt", "A dog.\nA tax.\n"), "--where", "team=legal", "--format", "json"
    )
    assert [[hit["id"] for hit in found["results"]] for found in several.json["searches"]] == [["shut"]] * 2
    assert cli("index", "remove", index, "--id", "x").code == 0
    exported = [
        {"id": row["id"], "text": row["text"], **row.get("metadata", {})} for row in cli("index", "export", index).rows
    ]
    assert exported == FACTS
    assert "5 text(s) encoded" in cli("index", "rebuild", index).out
    assert "holds 0" in cli("index", "remove", index, table).out
    assert cli(*query, "--format", "json").json["results"] == []


def test_commands_that_fail_make_no_index(cli, write, tmp_path):
    index = tmp_path / "i.db"
    empty, text = write("empty.md", "```\ncode\n```\n"), write("a.md", "It rains.")
    for command in (
        ["index", "info", index],
        ["search", index, "q"],
        ["index", "add", index, empty],
        ["index", "add", index, text, "--model", "./none"],
    ):
        assert (cli(*command).code, index.exists()) == (2, False)


def test_faiss_finds_the_neighbours_in_a_fraction_of_its_cells(tmp_path):
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(200, 16))[generator.integers(200, size=10_000)] + generator.normal(
        0, 0.3, (10_000, 16)
    )
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    exact, rough = neighbours.Exact(), neighbours.Approximate(tmp_path / "cached")
    for held in (exact, rough):
        held.update(np.arange(len(vectors)), lambda digests: iter([(digests, vectors[digests])]))
    for allowed in (None, np.arange(0, len(vectors), 50)):
        found = [{*rough.nearest(query, allowed, 30)} >= {*exact.nearest(query, allowed, 10)} for query in vectors[:50]]
        assert np.mean(found) > 0.95


def test_values_from_python_keep_their_meaning(small, messages, write):
    row = {"text": "A.", "id": 5, "date": datetime(2024, 1, 2), "metadata": {"path": "wiki/a", 1: np.int64(3)}}
    small.add([row, entails.Statement(text="B.", path="b.md", line=4)])
    (first,), (second,) = small.statements({"date": "2024-01-02", "path": "wiki/a"}), small.statements({"path": "b.md"})
    assert (first.id, first.metadata, first.path, second.place) == (
        "5",
        {"path": "wiki/a", "1": 3},
        None,
        "b.md, line 4",
    )
    with pytest.raises(DataError, match="is empty"):
        small.add([entails.Statement(text="")])
    small.add_files(write("f.jsonl", [{"id": "r1", "text": "Five days."}]))
    small.add([{"id": "r1", "text": "Ten days."}])
    assert "also in f.jsonl" in messages.text


def test_a_broken_link_keeps_its_statements_and_a_missing_file_is_noticed(small, messages, write, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/link.md").symlink_to(target := write("target.md", "It rains."))
    small.add_files(tmp_path / "docs", target)
    target.unlink()
    assert small.add_files(tmp_path / "docs").statements == 2
    assert "1 file(s) that are gone" in messages.text


def test_a_mistyped_path_is_not_an_index_with_no_results(tmp_path):
    with pytest.raises(DataError, match="Nothing was ever added"), Index(tmp_path / "typo.db") as index:
        index.search("A dog.")
    assert not (tmp_path / "typo.db").exists()
