"""From a bundle and a text to entities and placeholders. Nothing here imports torch."""
