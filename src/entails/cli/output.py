"""Where results go, and the exit codes."""

import os
import sys
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from typing import Any

from entails._errors import EntailsError
from entails._files import content_suffix, write_text
from entails._progress import log


class Exit(IntEnum):
    DONE = 0
    FOUND = 1
    BAD_INPUT = 2
    NOT_CHECKED = 3


def check_output(path: Path | None, inputs: Iterable[str | None], *, rows: bool = False) -> None:
    """Fail before the work, not after it."""
    if path is None or str(path) == "-":
        return
    if path.is_dir():
        raise EntailsError(f"{path} is a folder. Give -o the name of a file.")
    if rows and content_suffix(path) in (".xlsx", ".xls", ".parquet"):
        raise EntailsError(f"{path}: rows cannot be written as {path.suffix}. Name a .jsonl, .csv or .tsv file.")
    if path.is_file() and any(name and Path(name).is_file() and path.samefile(name) for name in inputs):
        raise EntailsError(f"{path} is also an input, and would be lost. Give -o another name.")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not path.exists() and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise EntailsError(f"{path} cannot be written, since {nearest} is not a writable folder. Choose another place.")


def format_for(chosen: str | None, path: Path | None) -> Any:
    """The format that was asked for, or else the one that the output's name implies."""
    implied = {".json": "json", ".html": "html", ".htm": "html"}.get(content_suffix(path) if path else "", "text")
    return str(chosen or implied)


def emit(text: str, path: Path | None) -> None:
    if path is None or str(path) == "-":
        sys.stdout.write(text)
        sys.stdout.flush()
    else:
        write_text(path, text)
        log.info("Wrote %s", path)


def emit_rows(rows: Any, path: Path | None) -> None:
    from entails.reports.rows import json_lines, write_rows

    if path is None or str(path) == "-":
        emit(json_lines(rows), None)
    else:
        write_rows(path, rows)
        log.info("Wrote %s", path)
