"""Text files in and out: one way to decode, one way to write."""

import codecs
import gzip
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from entails._errors import DataError

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def decode(data: bytes, name: str, encoding: str | None = None, *, first_line: int = 1) -> str:
    """Decode by byte-order mark, then as UTF-8, then as Windows-1252. Detectors misread short files."""
    stated = encoding or next((codec for mark, codec in _MARKS if data.startswith(mark)), None)
    try:
        text = data.decode(stated) if stated else _utf8_or_windows(data)
    except LookupError as error:
        raise DataError(f"Unknown encoding {encoding!r}. Give --encoding a name such as utf-8 or cp1251.") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + first_line
        raise DataError(
            f"{name}, line {line}: not valid {stated or 'UTF-8'} text. Save the file as UTF-8, or pass --encoding."
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + first_line
        raise DataError(
            f"{name}, line {line}: holds a NUL byte, so it is binary, or UTF-16 without a byte-order mark. "
            "Save the file as UTF-8, or pass --encoding utf-16-le."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _utf8_or_windows(data: bytes) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        # A damaged UTF-8 file read as Windows-1252 would garble all its good characters.
        lenient = data.decode("utf-8", errors="replace")
        broken = lenient.count("\ufffd")
        if sum(not character.isascii() for character in lenient) - broken >= broken:
            raise
        return data.decode("cp1252")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of ``path`` only if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be swapped out
        yield path
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes ``path``, a new or empty folder, only if the block succeeds."""
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if path.exists():
            path.rmdir()
        scratch.rename(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    data = text.encode(errors="backslashreplace")
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(data) if path.suffix.lower() == ".gz" else data)


def content_suffix(name: str | Path) -> str:
    """
    >>> content_suffix("Rows.CSV.gz")
    '.csv'
    """
    return Path(str(name).lower().removesuffix(".gz")).suffix
