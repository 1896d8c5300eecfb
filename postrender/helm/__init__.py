"""The adapter for Helm: its command line, processes, release storage and apply strategies."""
