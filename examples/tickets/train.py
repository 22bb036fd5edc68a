"""Teach a ticket classifier its label hierarchy from unlabelled text, and compare it with one that saw only labels.

The tickets are made from templates. Usage: python examples/tickets/train.py NEW_FOLDER
"""

import itertools
import random
import sys
from pathlib import Path

import entails

RULES = Path(__file__).with_name("tickets.rules")
ENCODER = "google/bert_uncased_L-2_H-128_A-2"

PROBLEMS = {
    "billing;refund": [
        "I want my money back",
        "please refund my last order",
        "you charged me twice and owe me the difference",
        "return the payment to my card",
        "I cancelled and have not been repaid",
        "reverse this charge",
    ],
    "billing;invoice": [
        "send me the invoice for May",
        "the bill shows the wrong company name",
        "I need a receipt for my accountant",
        "our tax number is missing from the invoice",
        "where can I download past statements",
        "the total on this bill does not add up",
    ],
    "technical;login": [
        "I cannot sign in",
        "my password is not accepted",
        "the reset link never arrives",
        "my account is locked",
        "the verification code keeps failing",
        "it logs me out every minute",
    ],
    "technical;outage": [
        "the site is down",
        "every page shows a server error",
        "the dashboard will not load for anyone",
        "all our requests time out",
        "your service has been offline since noon",
        "nothing responds in the Europe region",
    ],
}
OPENINGS = ["", "Hello, ", "Urgent: ", "Good morning, ", "For the third time, ", "Sorry to bother you, but "]
CLOSINGS = [".", ". Thanks.", ". Please help!", " and my manager is waiting.", ". Who should I talk to?"]


def tickets():
    """Labelled, unlabelled and test tickets. No text is in two of them, and labels cover a third of the wordings."""
    every = [
        (wording, {"ticket": opening + problem + closing, "label": label})
        for label, problems in PROBLEMS.items()
        for (wording, problem), opening, closing in itertools.product(enumerate(problems), OPENINGS, CLOSINGS)
    ]
    random.Random(0).shuffle(every)
    test, rest = [row for _, row in every[:240]], every[240:]
    labelled = [row for wording, row in rest if wording < 2][:48]
    return labelled, [{"ticket": row["ticket"]} for _, row in rest if row not in labelled], test


def main(folder):
    labelled, unlabelled, test = tickets()
    shared = {"rules": RULES, "eval_data": test, "steps": 300, "label_steps": 150, "precision": "fp32"}
    shared |= {"label_learning_rate": 5e-4, "learning_rate": 1e-4, "unlabelled_batch_size": 32}
    runs = {
        "labels alone": entails.train(ENCODER, labelled, folder / "control", weights={"hierarchy": 0}, **shared),
        "with the rule": entails.train(ENCODER, labelled, folder / "ruled", unlabelled=unlabelled, **shared),
    }
    for name, run in runs.items():
        hierarchy, accuracy = run.after[0].rules["hierarchy"], run.after[0].accuracy
        print(
            f"{name}: {hierarchy.violations} violations in {hierarchy.applicable} applicable, accuracy {accuracy:.1%}"
        )
    return runs


if __name__ == "__main__":
    main(Path(sys.argv[1]))
