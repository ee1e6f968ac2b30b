"""Placeholders in place of spans, and the way back."""
