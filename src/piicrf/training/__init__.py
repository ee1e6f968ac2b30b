"""From examples to a checkpoint: the parts that trainer.py puts together."""
