"""The entry point of `python -m postrender`."""

from postrender.cli import run_storagegen

run_storagegen()
