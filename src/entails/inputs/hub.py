"""Hugging Face data sets as tables."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from entails._errors import DataError, first_line, missing_extra
from entails.inputs.formats import class_names, table_from_records
from entails.inputs.table import Table

PREFIX = "hf:"


def is_saved_dataset(path: Path) -> bool:
    return (path / "dataset_info.json").is_file() or (path / "dataset_dict.json").is_file()


def open_dataset(spec: str) -> Table:
    """``hf:NAME[:CONFIG][:SPLIT]``, where NAME is on the hub or a folder; or the folder of a saved data set."""
    try:
        import datasets
    except ImportError as error:
        raise missing_extra(f"Reading {spec}", "datasets", DataError) from error
    name, *options = spec.removeprefix(PREFIX).split(":") if spec.startswith(PREFIX) else [spec]
    split = options.pop() if options else None
    try:
        if is_saved_dataset(Path(name)):
            loaded = datasets.load_from_disk(name)
            loaded = loaded[split] if split and isinstance(loaded, dict) and split in loaded else loaded
        else:
            loaded = datasets.load_dataset(name, *options[:1], split=split)
    except Exception as error:  # the library has no common base for its errors
        raise DataError(f"{spec} cannot be loaded: {first_line(error)} Write hf:NAME[:CONFIG]:SPLIT.") from error
    return table_from_dataset(loaded, spec)


def table_from_dataset(dataset: Any, name: str) -> Table:
    if isinstance(dataset, dict):
        if len(dataset) != 1:
            raise DataError(f"{name} has the splits {', '.join(dataset)}. Choose one, as in hf:NAME:{min(dataset)}.")
        (dataset,) = dataset.values()
    table = table_from_records(enumerate(dataset.to_list(), 1), name, "row")
    return replace(table, class_names=class_names(dataset.features.to_dict()))
