"""One module a command: `add_arguments(parser)` and `run(args)`. Heavy imports wait until `run`."""
