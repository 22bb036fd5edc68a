"""A list of single texts: a table's text column, or the lines of a plain file."""

import re
import sys
from pathlib import Path

from entails._errors import DataError
from entails._files import content_suffix, decode, read_bytes
from entails._progress import log
from entails.inputs import cells, hub
from entails.inputs.columns import USUAL_NAMES, key, known_keys
from entails.inputs.formats import is_binary_table, is_json, table_from_bytes, unpacked
from entails.inputs.reading import ReadOptions, read_for


def read_texts(name: str, options: ReadOptions) -> list[str]:
    source: object = name
    if not name.startswith(hub.PREFIX) and content_suffix(name) in ("", ".txt", ".text") and not Path(name).is_dir():
        label = "<stdin>" if name == "-" else name
        data = unpacked(sys.stdin.buffer.read() if name == "-" else read_bytes(Path(name)), label)
        if not (options.columns or is_binary_table(data)):
            text = decode(data, label, options.encoding)
            if not (is_json(text) or has_text_header(text)):
                return _lines(text, label)
        source = table_from_bytes(
            data, label, known_keys((options.columns or {}).values()), options.encoding, options.sheet
        )
    table = read_for(None, source, options)  # type: ignore[arg-type]
    table.refuse_unknown_roles()
    if not (column := table.find("text")):
        raise table.missing("a column named text", "text")
    return cells.texts(table, column)


def has_text_header(text: str) -> bool:
    """A sentence can hold the word 'text' between commas, so only tabs count, unless every cell is a known name."""
    first = text.lstrip().partition("\n")[0]
    names = {key(cell.strip('"')) for cell in re.split("\t" if "\t" in first else "[,;|]", first)}
    return bool(names & {*USUAL_NAMES["text"]}) and ("\t" in first or names <= known_keys())


def _lines(text: str, name: str) -> list[str]:
    lines = [line.strip() for line in text.rstrip().split("\n")]
    if not any(lines):
        raise DataError(f"{name} has no text. Check that it is the right file.")
    if not all(lines):
        log.warning(
            "%s, line %d: empty lines are skipped, so rows and lines differ from here.", name, lines.index("") + 1
        )
    return list(filter(None, lines))
