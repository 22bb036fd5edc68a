import numpy as np
import pytest
from animals import ACTIONS, SUBJECTS
from helpers import C, E, N, answering
from scipy.special import expit

import entails
from entails import DataError

RECAST = "text: t{0}\nhypothesis: h\nentailed: {1}\npartof: {2}\nprovenance: x\n\n"
PUBLISHED = {
    "dpr": "".join(
        RECAST.format(*row) for row in [(1, "entailed", "test"), (2, "not-entailed", "test"), (3, "entailed", "dev")]
    ),
    "addone": "4.5\ta\tb\tc\td\tt1\t<b><u>h</u></b>\n2\ta\tb\tc\td\tt2\th\n3.5\ta\tb\tc\td\tt3\th\n",
    "joci": "CONTEXT,HYPOTHESIS,LABEL\nt1,h,5\nt2,h,1\nt3,h,0\n",
    "qqp": "id\tquestion1\tquestion2\tis_duplicate\n0\tt1\th\t1\n1\tt2\th\t0\n",
    "mpe": "ID\tpremise1\tpremise2\tpremise3\tpremise4\thypothesis\tgold_label\n"
    "0\t1.jpg#0/a\tb\tc\td\th\tentailment\n1\te\tf\tg\th\th\tcontradiction\n",
    "scitail": "t1\th\tentails\nt2\th\tneutral\n",
}
SENTENCES = [(f"{subject} {action}.", action) for subject in SUBJECTS for action in ACTIONS[:2]]


@pytest.mark.parametrize("ending", ["\n", "\r"])
@pytest.mark.parametrize("task", PUBLISHED)
def test_transfer_sets_in_their_publishers_layouts(task, ending, write, tmp_path):
    judge = answering({"t1h": E, "a b c dh": E}, otherwise=C)
    found = entails.evaluate_suite(
        "transfer", tmp_path, judge, files={task: write("data.txt", PUBLISHED[task].replace("\n", ending))}
    )
    assert (found.tasks[task].score, found.tasks[task].examples) == (1, 2)


def test_absent_sets_are_shown_as_not_run_and_only_two_way_sets_collapse(write, tmp_path):
    (tmp_path / "snli").mkdir()
    for name in ("rte.dev.jsonl", "snli/test.jsonl", "rte.train.jsonl", "start.test.jsonl"):
        write(name, [{"premise": "p", "hypothesis": "h", "label": N}])
    found = entails.evaluate_suite("transfer", tmp_path, answering({}, otherwise=C))
    assert {name: task.score for name, task in found.tasks.items() if not task.reason} == {"rte": 1, "snli": 0}
    assert (len(found.tasks), entails.render(found).count("not run"), found.to_dict()["accuracy"]) == (11, 9, 0.5)


def test_a_suite_with_no_files_or_two_for_one_split_is_refused(write, tmp_path):
    with pytest.raises(DataError, match="holds no data of the sts suite"):
        entails.evaluate_suite("sts", tmp_path)
    write("sts12.test.csv", ""), write("sts12.test.tsv", "")
    with pytest.raises(DataError, match="same split"):
        entails.evaluate_suite("sts", tmp_path)


def test_senteval_learns_what_the_vectors_hold_and_nothing_from_the_test_rows(bundled, write, tmp_path):
    rows = [{"text": text, "label": action} for text, action in SENTENCES]
    noise = np.random.default_rng(0).permutation(len(rows)) % 2
    write("mr.all.jsonl", [*sorted(rows, key=lambda row: row["label"]), {"text": "", "label": ACTIONS[0]}])
    write("cr.all.jsonl", [row | {"label": int(label)} for row, label in zip(rows, noise, strict=True)])
    write("trec.train.jsonl", rows[:20]), write("trec.test.jsonl", rows[20:])
    rated = [
        {"sentence1": a, "sentence2": b, "score": 4.5 if same == other else 0.5}
        for a, same in SENTENCES[:12]
        for b, other in SENTENCES[12:18]
    ]
    write("stsb.train.jsonl", rated[:48]), write("stsb.test.jsonl", rated[48:])
    tasks = entails.evaluate_suite("senteval", tmp_path, bundled).tasks
    assert min(tasks[name].score for name in ("mr", "trec", "stsb")) > 0.9
    assert tasks["cr"].score < 0.75
    assert (tasks["mr"].examples, tasks["sst2"].reason) == (33, "no file named sst2.train.*")


def test_sts_is_the_mean_correlation_within_subsets(bundled, cli, write, tmp_path):
    first, second = ([text for text, _ in part] for part in (SENTENCES[:8], SENTENCES[9:25:2]))
    a, b = (expit(bundled.encode(side)) for side in (first, second))
    cosines = ((a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)).tolist()
    rows = [
        {"sentence1": one, "sentence2": other, "score": score, "subset": subset}
        for one, other, cosine in zip(first, second, cosines, strict=True)
        for subset, score in (("rising", cosine), ("steeper", 5 * cosine), ("falling", 5 - cosine))
    ]
    write("sts14.test.jsonl", rows)
    assert cli("evaluate", tmp_path, "--suite", "sts", "--format", "json").json["pearson"] == pytest.approx(
        1 / 3, abs=1e-4
    )


def test_a_chosen_file_wins_and_an_unlabelled_test_split_gives_way(write, tmp_path):
    pair = {"premise": "p", "hypothesis": "h"}
    write("rte.test.jsonl", [pair]), write("rte.dev.jsonl", [pair | {"label": N}])
    write("sick.test.jsonl", [pair | {"label": N}])
    mine = write("mine.jsonl", [pair | {"label": E}])
    tasks = entails.evaluate_suite("transfer", tmp_path, answering({}), files={"sick.dev": mine}).tasks
    assert (tasks["rte"].score, tasks["sick"].score) == (1, 0)
