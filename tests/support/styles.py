"""Serializes data as YAML in random styles: block, flow, anchors, merges, tags and comments."""

import json
import re


def dump_random_style(data, rng, plain=False):
    """Serialize `data` in styles that `rng` chooses.

    With `plain`, use no anchors, merges, tags or explicit keys.
    """
    text = _RandomEmitter(rng, plain).emit_document(data)
    return text.replace("\n", "\r\n") if rng.random() < 0.15 else text


class _RandomEmitter:
    def __init__(self, rng, plain):
        self.rng = rng
        self.plain = plain
        self.anchors = {}

    def should_apply(self, probability):
        return self.rng.random() < probability

    def emit_document(self, data):
        preamble = self.rng.choice(["", "---\n", "--- # top\n", "# note\n---\n"])
        if self.should_apply(0.1):
            return preamble + self.emit_flow(data, 0) + "\n"
        return preamble + self.emit_entries(data, self.rng.choice([0, 0, 0, 2]))

    def emit_line_end(self):
        return self.rng.choice(["\n"] * 8 + [" # a: b - c\n", "\n\n", "  \n", "\n# kind: X\n"])

    def emit_alias(self, data):
        for name, value in self.anchors.items():
            if json.dumps(value) == json.dumps(data) and self.should_apply(0.7):
                return f"*{name} "
        return ""

    def emit_with_anchor(self, data, emit_node):
        """Return an anchor for `data`, which may be empty, and the text from `emit_node`."""
        if self.plain or not self.should_apply(0.2):
            return "", emit_node()
        self.anchors[name := f"a{len(self.anchors)}"] = "not complete yet"
        text = emit_node()
        self.anchors[name] = data
        return f"&{name} ", text

    def emit_scalar(self, data):
        if data is None:
            return self.rng.choice(["null", "~"])
        if not isinstance(data, str):
            return json.dumps(data)
        if re.fullmatch(r"[a-z][\w./-]{3,}", data, re.I) and data not in ("null", "true", "false"):
            tagged = [] if self.plain else [f"!!str {data}"]
            return self.rng.choice([data] * 5 + [f"'{data}'", f'"{data}"', *tagged])
        return json.dumps(data, ensure_ascii=False)

    def emit_flow(self, data, indent):
        if alias := self.emit_alias(data):
            return alias
        return "".join(self.emit_with_anchor(data, lambda: self.emit_flow_content(data, indent)))

    def emit_flow_content(self, data, indent):
        separator = self.rng.choice([", ", ",", " ,", ", # c\n" + " " * (indent + 2)])
        suffix = self.rng.choice(["", "", " ", separator]) if data else ""
        if isinstance(data, dict):
            entries = [
                f"{self.emit_scalar(key)}: {self.emit_flow(value, indent)}"
                for key, value in data.items()
            ]
            return "{" + separator.join(entries) + suffix + "}"
        if isinstance(data, list):
            items = [self.emit_flow(item, indent) for item in data]
            return "[" + separator.join(items) + suffix + "]"
        return self.emit_scalar(data)

    def emit_entries(self, data, indent):
        padding, text = " " * indent, ""
        if isinstance(data, list):
            items = [self.emit_value(item, indent, in_list=True) for item in data]
            return "".join(f"{padding}-{item}" for item in items)
        if len(data) > 1 and not self.plain and self.should_apply(0.1):
            merged_entry, *other_entries = data.items()
            text = f"{padding}<<: {self.emit_flow(dict([merged_entry]), indent)}\n"
            data = dict(other_entries)
        for key, value in data.items():
            is_explicit = not self.plain and self.should_apply(0.03)
            key_text = self.emit_scalar(key)
            if is_explicit:
                key_text = f"? {key_text}\n{padding}"
            text += f"{padding}{key_text}:{self.emit_value(value, indent, in_list=False)}"
        return text

    def emit_value(self, data, indent, in_list):
        if data is None and self.should_apply(0.6):
            return self.emit_line_end()
        if alias := self.emit_alias(data):
            return f" {alias}{self.emit_line_end()}"
        is_multiline = isinstance(data, str) and re.fullmatch(r"(\w[ -~]*\n)+\n*", data)
        if is_multiline and self.should_apply(0.8):
            lines = [" " * (indent + 2) * bool(line) + line for line in data.split("\n")[:-1]]
            return " |+\n" + "\n".join(lines) + "\n"
        if not data or not isinstance(data, (dict, list)) or self.should_apply(0.2):
            line_break = "\n" + " " * (indent + 1) if self.should_apply(0.1) else ""
            return f"{line_break} {self.emit_flow(data, indent)}{self.emit_line_end()}"
        step = self.rng.choice([2, 2, 4] + [0, 0] * (isinstance(data, list) and not in_list))
        anchor, text = self.emit_with_anchor(data, lambda: self.emit_entries(data, indent + step))
        if in_list and not anchor and self.should_apply(0.8):
            return text[indent + 1 :]
        return f" {anchor}".rstrip() + self.emit_line_end() + text
