"""Rendering: generators add objects to a manifest stream, and transforms edit its objects."""
