"""A text as the detector reads it: the readable view, words, cells, JSON syntax, tokens and windows."""
