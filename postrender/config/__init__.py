"""storagegen.yaml: merging its files and overrides, validating it, and its typed sections."""
