import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from animals import LABELLED, QUICK
from helpers import TINY_ENCODER
from hypothesis import settings

import entails
from entails.cli.main import main

os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")  # loading a local data set would report itself

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENTAILS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def bundled(private_cache):
    return entails.load_vectors()


@pytest.fixture(scope="session")
def tiny_vectors(tmp_path_factory, private_cache):
    """The folder of a vector model that has learnt the toy task."""
    options = QUICK | {"head": "symmetric", "dimensions": 32, "batch_size": 24, "label_learning_rate": 5e-4}
    folder = tmp_path_factory.mktemp("tiny_vectors")
    return entails.train(TINY_ENCODER, LABELLED, folder, steps=80, label_steps=80, audit_sample=0, **options).output


@pytest.fixture
def messages(caplog):
    caplog.set_level(logging.INFO, "entails")
    return caplog


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the project")
    return folder


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or rows (as JSON Lines) to a file of the test's own."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run
