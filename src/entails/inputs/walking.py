"""The files in a folder, less those that git would ignore."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from entails._errors import DataError, first_line
from entails.inputs.statements import Unread

Ignores = list[tuple[Path, GitIgnoreSpec]]


def walk(folder: Path, exclude: Sequence[str], unread: list[Unread]) -> Iterator[Path]:
    """In order of name. ``exclude`` holds patterns in .gitignore's syntax. Links to folders are not followed."""
    whole = folder.resolve()
    try:
        excluded = GitIgnoreSpec.from_lines(exclude)
    except ValueError as error:
        raise DataError(f"--exclude: {first_line(error)}. Write patterns as in a .gitignore file.") from error
    root = next((parent for parent in (whole, *whole.parents) if (parent / ".git").exists()), whole)
    outer = [rule for parent in reversed(whole.parents) if parent.is_relative_to(root) for rule in _ignores_in(parent)]
    # A folder that was asked for is read, even if git ignores it.
    inherited = [] if _is_ignored(whole, outer, is_folder=True) else outer
    pending = [(Path(), inherited)]
    while pending:
        inner, ignores = pending.pop()
        ignores = [*ignores, *_ignores_in(whole / inner)]
        try:
            with os.scandir(whole / inner) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            unread.append(Unread(str(folder / inner), f"cannot be listed ({error.strerror}). Check its permissions."))
            continue
        for entry in entries:
            is_folder, path = entry.is_dir(follow_symlinks=False), inner / entry.name
            spellings = (name.as_posix() + "/" * is_folder for name in (path, folder / path))
            if entry.name == ".git" or any(map(excluded.match_file, spellings)):
                continue
            if _is_ignored(whole / path, ignores, is_folder=is_folder):
                continue
            if is_folder:
                pending.append((path, ignores))
            elif (whole / path).is_dir():
                if not (whole / path).resolve().is_relative_to(whole):
                    unread.append(Unread(str(folder / path), "is a link to another folder. Name it, or exclude it."))
            elif (whole / path).is_file() or not (whole / path).exists():  # a broken link is a file that cannot be read
                yield folder / path


def _ignores_in(folder: Path) -> Ignores:
    try:
        lines = (folder / ".gitignore").read_text("utf-8-sig", errors="replace").splitlines()
    except OSError:
        return []
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, ignores: Ignores, *, is_folder: bool) -> bool:
    """The nearest file that has a matching pattern decides."""
    for home, patterns in reversed(ignores):
        verdict = patterns.check_file(path.relative_to(home).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False
