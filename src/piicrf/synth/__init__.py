"""Seeded training data: patterns, records and real code, filled with invented values."""

from piicrf.synth.mix import generate

__all__ = ["generate"]
