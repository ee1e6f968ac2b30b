"""The settings that `piicrf.trainer.train` takes."""

from piicrf.training.settings import PRESETS, Settings, preset

__all__ = ["PRESETS", "Settings", "preset"]
