"""The folder beside the output that holds a run in progress, so that the run can be resumed."""

import json
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from piicrf.corpora import Source
from piicrf.errors import PiicrfError
from piicrf.files import remove_event_logs, remove_folder, replacing_file, require_apart, run_folder
from piicrf.settings import Settings, read_settings_file, saved_settings

# Every release has saved these, and another program's settings.toml will not have them all.
_SETTINGS_KEYS = {"encoder", "generator_weight", "batch_tokens", "crf_learning_rate"}


class Run:
    def __init__(self, out: Path) -> None:
        self._out = out
        self.folder = run_folder(out)
        self.data = self.folder / "data"
        self.checkpoints = self.folder / "checkpoints"
        self.tensorboard = self.folder / "tensorboard"
        self._settings = self.folder / "settings.toml"

    def require_inputs_elsewhere(self, settings: Settings) -> None:
        """But a checkpoint may continue into its own folder, with its own validation texts."""
        start, validation = [settings.from_checkpoint or settings.encoder], _paths(settings.validation)
        if settings.from_checkpoint and Path(settings.from_checkpoint).resolve() == (out := self._out.resolve()):
            start, validation = [], [path for path in validation if Path(path).resolve() != out / "validation.jsonl"]
        inputs = [*start, *validation, *_paths(settings.data), *map(str, settings.patterns), settings.normalizer]
        require_apart([self._out, self.folder], inputs)

    def begin(self, settings: Settings) -> None:
        """Discard any earlier run. The caller holds the lock on the output."""
        used = self._settings.exists() or self.data.exists() or self._saved_steps()
        if used and not self._is_ours():
            raise PiicrfError(f"{self.folder} holds files that are not a piicrf run; choose another --out, or move it")
        self.finish()
        remove_event_logs(self.tensorboard)
        with replacing_file(self._settings) as stream:
            stream.write(settings.to_toml())

    def finish(self) -> None:
        """Remove what the run wrote, but for the TensorBoard logs. The settings go last: they show whose it all is."""
        for step in self._saved_steps():
            (step / "trainer_state.json").unlink(missing_ok=True)  # so that half a checkpoint is never resumed
            shutil.rmtree(step, ignore_errors=True)
        with suppress(OSError):
            self.checkpoints.rmdir()
        remove_folder(self.data, "types.json")
        self._settings.unlink(missing_ok=True)

    def _saved_steps(self) -> list[Path]:
        folders = self.checkpoints.glob("checkpoint-*/")
        return [folder for folder in folders if folder.name.removeprefix("checkpoint-").isdigit()]

    def _is_ours(self) -> bool:
        try:
            return tomllib.loads(self._settings.read_text(encoding="utf-8")).keys() >= _SETTINGS_KEYS
        except (OSError, ValueError):
            return False

    def settings(self) -> Settings:
        if not self._is_ours():
            raise PiicrfError(f"{self.folder} holds no unfinished run; check --out, or train without --resume")
        return saved_settings(read_settings_file(self._settings))

    def last_checkpoint(self) -> str | None:
        """The newest whole checkpoint. The Trainer writes its state last, so a kill while saving leaves none."""
        steps = {}
        for state in self.checkpoints.glob("checkpoint-*/trainer_state.json") if self._is_ours() else ():
            try:
                steps[json.loads(state.read_bytes())["global_step"]] = str(state.parent)
            except ValueError:
                continue
        return steps[max(steps)] if steps else None


def _paths(entries: list[Any]) -> list[str]:
    """Of data sources. An entry of the wrong kind is refused when the data is read."""
    sources = [Source.parse(entry) for entry in entries if isinstance(entry, str)]
    sources += [Source.from_table(entry) for entry in entries if isinstance(entry, dict)]
    return [source.path for source in sources]
