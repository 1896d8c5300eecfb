"""Transforms: edits to the chart's objects, each built from typed config sections."""
