"""A toy NLI task that a tiny model learns in seconds."""

import itertools

from helpers import C, E, N

SUBJECTS = [
    f"The {kind} {animal}" for kind in ("old", "small", "brown", "wet") for animal in ("dog", "cat", "fox", "horse")
]
ACTIONS = ["runs", "sleeps", "eats", "swims", "waits", "jumps", "hides"]
LABELLED = [
    {"premise": f"{subject} {action}.", "hypothesis": f"{subject} {ending}.", "label": label}
    for subject, action in itertools.product(SUBJECTS, ACTIONS)
    for ending, label in ((action, E), (f"{action} for fun", N), (f"never {action}", C))
] + [  # a negated premise that is no contradiction, so that labels alone teach a one-sided model
    {"premise": f"{subject} never {action} at night.", "hypothesis": f"{subject} {action}.", "label": N}
    for subject, action in itertools.product(SUBJECTS, ACTIONS)
]
GROUPS = [{"group": subject, "text": f"{subject} {action}."} for subject in SUBJECTS for action in ACTIONS[:4]]
QUICK = {"precision": "fp32", "device": "cpu", "batch_size": 8, "unlabelled_batch_size": 2}
