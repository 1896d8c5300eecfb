"""Typed views over the JSON of API objects. `kinds.parse_object` selects one by kind."""
