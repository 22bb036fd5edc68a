"""The statements in files and folders."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from entails._errors import DataError
from entails._files import content_suffix
from entails._progress import log
from entails.inputs import hub
from entails.inputs.documents.reading import DOCUMENT_SUFFIXES, read_document
from entails.inputs.reading import ReadOptions, read_for
from entails.inputs.statements import Statement, Unread, statements_in
from entails.inputs.walking import walk

_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")


@dataclass(frozen=True)
class Collected:
    """``files`` has None for statements that came from no file."""

    files: dict[Path | None, list[Statement]]
    unread: tuple[Unread, ...]

    def nothing_found(self, paths: Sequence[str | PathLike[str]]) -> DataError:
        why = f"{self.unread[0].path}: {self.unread[0].reason}" if self.unread else "Check the paths and any --exclude."
        return DataError(f"No statements were found in {', '.join(map(str, paths))}. {why}")


def collect(paths: Sequence[str | PathLike[str]], options: ReadOptions, exclude: Sequence[str] = ()) -> Collected:
    """A folder gives its documents. A table counts only if it is named, since most in a folder are not statements.

    A named file that cannot be read is an error. One in a folder is listed as unread, and the rest go on.
    """
    files: dict[Path | None, list[Statement]] = {}
    unread: list[Unread] = []
    for given in paths:
        path = Path(given)
        if given == "-" or str(given).startswith(hub.PREFIX):
            files.setdefault(None, []).extend(statements_in(read_for(None, given, options)))
        elif path.is_dir() and not hub.is_saved_dataset(path):
            _collect_folder(path, options, exclude, files, unread)
        elif content_suffix(path) in DOCUMENT_SUFFIXES:
            files[path] = read_document(path, options.encoding, unread)
        else:
            files[path] = statements_in(read_for(None, path, options))
    return Collected(files, tuple(dict.fromkeys(unread)))


def _collect_folder(
    folder: Path,
    options: ReadOptions,
    exclude: Sequence[str],
    files: dict[Path | None, list[Statement]],
    unread: list[Unread],
) -> None:
    tables = []
    for path in walk(folder, exclude, unread):
        if content_suffix(path) in _TABLE_SUFFIXES:
            tables.append(path)
        elif content_suffix(path) in DOCUMENT_SUFFIXES:
            try:
                files[path] = read_document(path, options.encoding, unread)
            except DataError as error:
                unread.append(Unread(str(path), str(error).removeprefix(str(path)).lstrip(":, ")))
    if tables:
        log.info(
            "%d table(s) in %s, such as %s, were passed over. Name one to read it.", len(tables), folder, tables[0].name
        )
