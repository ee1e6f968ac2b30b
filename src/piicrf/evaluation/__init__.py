"""How well a bundle or a checkpoint does on labelled examples."""
