"""Progress on standard error, shown when the ``entails`` logger is at INFO level."""

import logging
import sys
from typing import Any

from tqdm import tqdm

log = logging.getLogger("entails")


def progress(description: str, total: int, unit: str, done: int = 0) -> Any:
    """A bar with the time left. Quick work shows none, and a log file gets an update every half minute."""
    interactive = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        delay=1 if interactive else 10,
        mininterval=0.2 if interactive else 30,
        maxinterval=60,
        smoothing=0,
        leave=not interactive,
        disable=not log.isEnabledFor(logging.INFO),
    )
