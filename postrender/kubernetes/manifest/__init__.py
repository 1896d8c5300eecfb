"""The manifest stream: resources that are parsed on demand and serialized with their edits."""
