"""The config hash: its inputs, its key, and when a deployed annotation can be kept."""
