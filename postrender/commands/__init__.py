"""One module per command, the registry of commands, and the options that they share.

A command module defines `build_parser()` and `run_command(arguments)`. As in `sys.argv`,
`arguments[0]` is the command's name. `run_command` returns the exit code or raises `Error`.
"""
