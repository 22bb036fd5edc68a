import pytest
from helpers import OBVIOUS, C, E, N, answering

import entails
from entails import DataError

NOT = "not_entailment"


def labelled(golds):
    return [{"premise": f"p{number}", "hypothesis": "h", "label": gold} for number, gold in enumerate(golds)]


def saying(*labels):
    return answering({f"p{number}h": label for number, label in enumerate(labels)})


def test_accuracy_with_its_confusion_matrix_and_interval():
    found = entails.evaluate(labelled([E, E, E, N, C, "-"]), saying(E, E, C, N, N, E))
    assert (found.accuracy, found.majority, found.examples, found.unlabelled) == (0.6, 0.6, 5, 1)
    assert found.confusion == {E: {E: 2, N: 0, C: 1}, N: {E: 0, N: 1, C: 0}, C: {E: 0, N: 1, C: 0}}
    assert found.interval[0] < 0.6 < found.interval[1]


def test_either_side_being_two_way_collapses_the_other():
    assert entails.evaluate(labelled([NOT, NOT, E]), saying(N, C, C)).confusion == {
        E: {E: 0, NOT: 1},
        NOT: {E: 0, NOT: 2},
    }
    two_way = entails.load_judge(saying(NOT, NOT, NOT), labels=[E, NOT])
    assert entails.evaluate(labelled([N, C, E]), two_way).accuracy == pytest.approx(2 / 3)


@pytest.mark.parametrize("rows", [[("p", "h")], labelled(["-"]), [{**labelled([E])[0], E: 1, N: 0, C: 0}]])
def test_data_with_no_gold_labels_is_refused(rows):
    with pytest.raises(DataError, match="gold"):
        entails.evaluate(rows, saying(E))


def test_the_command(cli, write):
    data = write("pairs.jsonl", OBVIOUS)
    assert cli("evaluate", data, "--model", "vectors", "--format", "json").json["accuracy"] == 1
    assert "accuracy 100.0%" in cli("evaluate", data, "--model", "vectors").out
    assert "Add --suite" in cli("evaluate", data.parent).err
