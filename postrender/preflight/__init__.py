"""Preflight: read-only checks that turn a proposed deploy into findings and operations."""
