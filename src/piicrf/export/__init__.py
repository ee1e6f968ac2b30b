"""From a checkpoint to a bundle: the parts that quantize.py puts together."""
