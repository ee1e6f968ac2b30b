"""The folder beside the output that holds a run in progress, so that the run can be resumed."""

import json
import shutil
from pathlib import Path

from piicrf.errors import PiicrfError
from piicrf.files import replacing_file, run_folder
from piicrf.training.settings import Settings, read_settings_file


class Run:
    def __init__(self, out: Path) -> None:
        self.folder = run_folder(out)
        self.data = self.folder / "data"
        self.checkpoints = self.folder / "checkpoints"
        self.tensorboard = self.folder / "tensorboard"
        self._settings = self.folder / "settings.toml"

    def begin(self, settings: Settings) -> None:
        self.finish()
        shutil.rmtree(self.tensorboard, ignore_errors=True)
        with replacing_file(self._settings) as stream:
            stream.write(settings.to_toml())

    def finish(self) -> None:
        """Remove all but the TensorBoard logs. The settings go first: they mark a run as resumable."""
        self._settings.unlink(missing_ok=True)
        for folder in (self.checkpoints, self.data, *self.folder.glob(".data.*")):
            shutil.rmtree(folder, ignore_errors=True)

    def settings(self) -> Settings:
        if not self._settings.is_file():
            raise PiicrfError(f"{self.folder} holds no unfinished run; check --out, or train without --resume")
        return Settings().updated(read_settings_file(self._settings))

    def last_checkpoint(self) -> str | None:
        """The newest whole checkpoint. The Trainer writes its state last, so a kill while saving leaves none."""
        steps = {}
        for state in self.checkpoints.glob("checkpoint-*/trainer_state.json"):
            try:
                steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
            except ValueError:
                continue
        return steps[max(steps)] if steps else None
