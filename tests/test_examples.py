import re
import runpy
import shlex

import pytest
from helpers import EXAMPLES

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    ]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("block", blocks("console"))
def test_the_manuals_commands_print_what_it_shows(block, cli, checkout):
    for command, shown in re.findall(r"^\$ entails (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
        result = cli(*shlex.split(command))
        assert result.code == 0, result.err
        printed = (result.out + result.err).splitlines()
        assert [line for line in shown.splitlines() if line not in (*printed, "", "…")] == []


@pytest.mark.parametrize("block", blocks("python"))
def test_the_manuals_python_runs_and_prints_what_its_comments_say(block, checkout, capsys):
    exec(block, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", block, re.MULTILINE)


def test_the_ticket_example_cuts_violations(tmp_path):
    runs = runpy.run_path(str(EXAMPLES / "tickets" / "train.py"))["main"](tmp_path)
    control, ruled = (run.after[0] for run in runs.values())
    assert ruled.rules["hierarchy"].violations < control.rules["hierarchy"].violations / 2
    assert ruled.rules["hierarchy"].applicable > 0.9 * ruled.rules["hierarchy"].instances
