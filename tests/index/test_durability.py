import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
from helpers import TINY_ENCODER

from entails import DataError, Index
from entails.index.encoders import Encoders

EARLIER = [{"id": "a", "text": "The old dog runs."}, {"id": "b", "text": "The wet cat sleeps."}]
LATER = [{"id": f"n{number}", "text": f"Fox {number} waits by the river."} for number in range(3000)]


@pytest.fixture
def path(tiny_vectors, tmp_path):
    with Index(tmp_path / "i.db", tiny_vectors, relatedness=TINY_ENCODER) as index:
        index.add(EARLIER)
    return tmp_path / "i.db"


def ask(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchone()[0]


def found(index):
    return sorted(hit.id for hit in index.search("A dog."))


def assert_whole_and_then_completed(path, rows):
    assert ask(path, "PRAGMA integrity_check") == "ok"
    saved = ask(path, "SELECT count(*) FROM vectors") - len(EARLIER)
    with Index(path) as index:
        assert found(index) == ["a", "b"]
        change = index.add_files(rows)
    assert saved > 0
    assert (change.statements, change.encoded) == (len(EARLIER) + len(LATER), len(LATER) - saved)


def test_kill_9_during_an_add_while_a_reader_works(path, write):
    rows = write("later.jsonl", LATER)
    with Index(path) as reader:
        found(reader)
        process = subprocess.Popen([sys.executable, "-m", "entails", "index", "add", path, rows])
        while ask(path, "SELECT count(*) FROM vectors") == len(EARLIER) and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        assert found(reader) == ["a", "b"]
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert_whole_and_then_completed(path, rows)


def test_a_full_disk_during_an_add(path, write, cli):
    rows, limits = write("later.jsonl", LATER), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, limits[1]))  # past this, the system refuses every write
    try:
        failed = cli("index", "add", path, rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (failed.code, "What it held is whole" in failed.err) == (2, True)
    assert_whole_and_then_completed(path, rows)


def test_readers_work_during_a_write_and_a_second_writer_waits_or_fails(path):
    with closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM statements WHERE id = 'a'")
        with Index(path, timeout=0.05) as impatient, Index(path) as patient:
            assert found(impatient) == ["a", "b"]
            with pytest.raises(DataError, match="another process is writing"):
                impatient.add(["A new text."])
            threading.Timer(0.3, writer.commit).start()
            patient.add([{"id": "c", "text": "A new text."}])
            assert found(impatient) == ["b", "c"]


def test_an_interrupted_rebuild_leaves_the_old_vectors_in_use_and_resumes(path, monkeypatch):
    monkeypatch.setattr("entails.index.writing._TEXTS_PER_COMMIT", 1)
    calls, original = iter([True, False]), Encoders.encode

    def failing(*arguments):
        if not next(calls, True):
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(Encoders, "encode", failing)
    with Index(path) as index:
        with pytest.raises(KeyboardInterrupt):
            index.rebuild()
        assert found(index) == ["a", "b"]
        assert index.rebuild().encoded == 1
        assert found(index) == ["a", "b"]
    assert ask(path, "SELECT count(*) FROM vectors") == 2


def test_an_add_makes_up_for_vectors_that_another_writer_dropped_meanwhile(path, monkeypatch):
    original = Encoders.encode

    def meddling(*arguments):
        with Index(path) as other:
            if len(other) == 2:
                other.remove(["a"])
        return original(*arguments)

    monkeypatch.setattr(Encoders, "encode", meddling)
    with Index(path) as index:
        index.add([{"id": "same text", "text": EARLIER[0]["text"]}, {"id": "c", "text": "A new text."}])
        assert found(index) == ["b", "c", "same text"]


def test_kill_9_while_the_statements_are_being_swapped(path, write):
    rows = write("rows.jsonl", EARLIER)
    with Index(path) as index:
        index.add_files(rows)
        before = index.statements()
    write("rows.jsonl", [{"id": number, "text": EARLIER[0]["text"], "pad": "x" * 2000} for number in range(3000)])
    code = (
        "import os, sys, entails; from entails.index import vector_table;"
        "vector_table.drop_unused = lambda *_: os.kill(os.getpid(), 9);"
        "entails.Index(sys.argv[1]).add_files(sys.argv[2])"
    )
    assert subprocess.run([sys.executable, "-c", code, path, rows]).returncode == -signal.SIGKILL
    assert path.with_name("i.db-wal").stat().st_size > 1e6  # the unfinished change had reached the disk
    with Index(path) as index:
        assert index.statements() == before
        assert index.add_files(rows).added == 3000
