"""Redacting JSON, JSON Lines and CSV files, so that only the personal data in them changes."""
