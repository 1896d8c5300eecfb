"""YAML parsing and emitting, and text patches that preserve formatting and comments."""
