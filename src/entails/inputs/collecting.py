"""The statements in files and folders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from entails._errors import DataError
from entails._files import content_suffix, decode, read_bytes
from entails._progress import log
from entails.inputs import hub
from entails.inputs.documents.reading import DOCUMENT_SUFFIXES, read_document
from entails.inputs.formats import unpacked
from entails.inputs.reading import ReadOptions, read_for
from entails.inputs.statements import Statement, Unread, statements_in
from entails.inputs.texts import has_text_header
from entails.inputs.walking import walk

Files = dict[Path | str, list[Statement]]

_OTHER_DOCUMENTS = (".adoc", ".asciidoc", ".doc", ".epub", ".odt", ".org", ".rtf", ".tex")


@dataclass(frozen=True)
class Collected:
    """``files`` has a text in place of a path for standard input and for a hub data set."""

    files: Files
    unread: tuple[Unread, ...]

    def nothing_found(self, paths: Sequence[str | PathLike[str]]) -> DataError:
        why = f"{self.unread[0].path}: {self.unread[0].reason}" if self.unread else "Check the paths and any --exclude."
        return DataError(f"No statements were found in {', '.join(map(str, paths))}. {why}")


def collect(paths: Sequence[str | PathLike[str]], options: ReadOptions, exclude: Sequence[str] = ()) -> Collected:
    """A folder gives its documents. A table counts only if it is named, since most in a folder are not statements.

    A named file that cannot be read is an error. One in a folder is listed as unread, and the rest go on.
    """
    files: Files = {}
    unread: list[Unread] = []
    for given in paths:
        path = Path(given)
        if given == "-" or str(given).startswith(hub.PREFIX):
            files[str(given)] = statements_in(read_for(None, given, options))
        elif path.is_dir() and not hub.is_saved_dataset(path):
            _collect_folder(path, options, exclude, files, unread)
        elif _is_document(path, options):
            files[path] = read_document(path, options.encoding, unread)
        else:
            files[path] = statements_in(read_for(None, path, options))
    return Collected(files, tuple(dict.fromkeys(unread)))


def _is_document(path: Path, options: ReadOptions) -> bool:
    if content_suffix(path) != ".txt":
        return content_suffix(path) in DOCUMENT_SUFFIXES
    text = decode(unpacked(read_bytes(path), str(path)), str(path), options.encoding)
    return not (options.columns or ("\t" in text.lstrip().partition("\n")[0] and has_text_header(text)))


def _collect_folder(
    folder: Path, options: ReadOptions, exclude: Sequence[str], files: Files, unread: list[Unread]
) -> None:
    others: Counter[str] = Counter()
    for path in walk(folder, exclude, unread):
        if (suffix := content_suffix(path)) in DOCUMENT_SUFFIXES:
            try:
                files[path] = read_document(path, options.encoding, unread)
            except DataError as error:
                unread.append(Unread(str(path), str(error).removeprefix(str(path)).lstrip(":, ")))
        elif suffix in _OTHER_DOCUMENTS:
            unread.append(
                Unread(str(path), f"{suffix} files cannot be read. Convert it, or leave it out with --exclude.")
            )
        else:
            others[suffix or "no suffix"] += 1
    if others:
        kinds = ", ".join(f"{count} {suffix}" for suffix, count in others.most_common(8))
        log.info(
            "%s: %d other file(s) were passed over (%s). A table is read if you name it.", folder, others.total(), kinds
        )
