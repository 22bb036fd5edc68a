"""The output folder: an unfinished run inside it resumes, and nothing in it is replaced unasked."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from entails._errors import EntailsError
from entails._files import write_text

RECORD = "training.json"
RECORD_VERSION = 1


class OutputFolder:
    """``recipe`` is everything that decides the result. A run resumes only under the same one."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self._overwrite = path, overwrite
        self.work = path / "unfinished"
        self.staging = self.work / "result"
        self._recipe_file = self.work / "recipe.json"
        if path.exists() and not path.is_dir():
            raise EntailsError(f"{path} is a file. Give -o the name of a new folder.")
        finished = (path / RECORD).is_file() and not self.staging.exists()
        if finished and not overwrite:
            raise EntailsError(f"{path} already holds a trained model. Choose another folder, or pass --overwrite.")
        foreign = [entry for entry in path.glob("*") if entry != self.work or not self._is_ours()]
        if foreign and not finished and not self.staging.exists():
            raise EntailsError(f"{path} holds other files, such as {foreign[0].name}. Choose a new or empty folder.")

    def _is_ours(self) -> bool:
        return self._recipe_file.is_file() or not any(self.work.glob("[!.]*"))

    def differs_from(self, recipe: dict[str, Any]) -> bool:
        """Whether an unfinished run with another recipe is in the way. Unless it may go, that is an error."""
        earlier = json.loads(self._recipe_file.read_text("utf-8")) if self._recipe_file.is_file() else recipe
        changed = [name for name, value in json.loads(json.dumps(recipe)).items() if earlier.get(name, value) != value]
        if changed and earlier is not recipe and not self._overwrite:
            raise EntailsError(
                f"{self.path} holds an unfinished run with a different {', '.join(changed)}. "
                "Repeat its command to resume it, or pass --overwrite to start again."
            )
        return bool(changed) and earlier is not recipe

    def begin(self, recipe: dict[str, Any]) -> None:
        if self.differs_from(recipe):
            shutil.rmtree(self.work)
        write_text(self._recipe_file, json.dumps(recipe))

    def finish(self, record: dict[str, Any]) -> None:
        """Move the staged files into place. An earlier model stays whole until now."""
        staged = (path.relative_to(self.staging).as_posix() for path in self.staging.rglob("*") if path.is_file())
        files = sorted(name for name in staged if name != RECORD)
        write_text(self.staging / RECORD, json.dumps({"version": RECORD_VERSION, "files": files, **record}, indent=2))
        earlier = json.loads((self.path / RECORD).read_text("utf-8")) if (self.path / RECORD).is_file() else {}
        for name in [*files, RECORD]:
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.staging / name).replace(self.path / name)
        for name in set(earlier.get("files", ())) - set(files):
            if (self.path / name).resolve().is_relative_to(self.path.resolve()):
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):  # unless it holds other files
                    (self.path / name).parent.rmdir()
        shutil.rmtree(self.work)
