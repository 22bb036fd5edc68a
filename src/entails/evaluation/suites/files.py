"""Which file holds which split of which task."""

from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path

from entails._errors import DataError, suggest
from entails._files import content_suffix

_TABLES = (".jsonl", ".json", ".ndjson", ".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_SPLITS = ("train", "dev", "test", "all", "sample")


class SuiteFiles:
    """``TASK.SPLIT.*`` and ``TASK/SPLIT.*``, in a folder or the folders in it. A looser match could take the wrong set.

    ``chosen`` maps ``TASK`` or ``TASK.SPLIT`` to a file with any name.
    """

    def __init__(self, folder: Path, tasks: Collection[str], chosen: Mapping[str, str | PathLike[str]]) -> None:
        if not folder.is_dir():
            raise DataError(f"{folder} is not a folder. A suite takes the folder that holds its data sets.")
        self._found: dict[tuple[str, str], list[Path]] = {}
        for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
            *names, split = [path.parent.name.lower(), *Path(path.name.lower().removesuffix(".gz")).stem.split(".")]
            if names[-1] in tasks and split in _SPLITS and content_suffix(path) in _TABLES and path.is_file():
                self._found.setdefault((names[-1], split), []).append(path)
        self._chosen: dict[tuple[str, str], Path] = {}
        for name, file in chosen.items():
            task, _, split = name.lower().partition(".")
            if task not in tasks or split not in ("", *_SPLITS):
                raise DataError(
                    f"This suite has no {name!r}. {suggest(task, tasks)} A split follows as in {task}.train."
                )
            self._chosen[task, split or "test"] = Path(file)

    def find(self, task: str, *splits: str) -> list[Path]:
        """The files that could serve, in the order of ``splits``. One that the user chose has no rival."""
        if chosen := [self._chosen[task, split] for split in splits if (task, split) in self._chosen]:
            return chosen[:1]
        found = [self._found[task, split] for split in splits if (task, split) in self._found]
        if found and len(twins := found[0]) > 1:
            raise DataError(f"{twins[0]} and {twins[1]} are the same split. Choose one, as in --file {task}=PATH.")
        return [paths[0] for paths in found]
