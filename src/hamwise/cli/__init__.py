"""The `hamwise` and `hamwise-bogofilter` commands.

Start at `main`. It hands the command line to `dispatch`, which imports one module of `commands`
and runs it. `bogofilter` is the second program, and `recipes` holds the texts that `setup` prints.
The other modules hold what the commands share.
"""
