"""Noticing when a model has bought its consistency by saying less."""

from collections.abc import Iterator

from entails.evaluation.results import Audit

_ADVICE = "Lower the rule weights or the learning rate, or add labelled data like it."
_NEARLY_ALL = 0.98
_ACCURACY_LOSS = 0.03


def collapse_warnings(before: Audit, after: Audit) -> Iterator[str]:
    for label_set, new in after.judges.items():
        old = before.judges[label_set]
        for label, share in new.label_shares.items():
            was = old.label_shares[label]
            # The other labels have lost over half their share, or all but vanished.
            if share > was + 0.01 and (1 - share < (1 - was) / 2 or share >= _NEARLY_ALL) and share > 0.7:
                yield (
                    f"On {after.data}, the share of {label} rose from {was:.0%} to {share:.0%}: the model may be "
                    f"collapsing to {label}, which breaks few rules and says little. {_ADVICE}"
                )
        if old.accuracy is not None and new.accuracy is not None and new.accuracy < old.accuracy - _ACCURACY_LOSS:
            yield f"On {after.data}, accuracy fell from {old.accuracy:.1%} to {new.accuracy:.1%}. {_ADVICE}"
