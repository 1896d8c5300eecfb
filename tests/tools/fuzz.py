"""Fuzzes the stream splitter, the header scan and the patcher against a full parse.

    python -m tests.tools.fuzz SECONDS [FIRST_SEED]

Each mutation of a real stream must result in the correct edit or in an Error.
"""

import json
import random
import re
import sys
import time
from collections import Counter

import yaml

from postrender.errors import Error
from tests.support.objects import build_plan, render_text
from tests.support.process import EXAMPLES
from tests.support.styles import dump_random_style
from tests.support.tools import list_stream_names, read_real_stream

PLAN = build_plan("""
    configHash: {salt: false}
    storageClasses: {custom: [{name: fuzz, provisioner: example.com/disk}]}
    controlPlane: [{match: {}, optional: true, pin: true, nodeSelector: {a: b}}]
    volumeClaims: [{match: {name: '.*-db'}, optional: true, name: data, capacity: 7Gi}]
""")
FRAGMENTS = [
    *"\"'{}[]:,#&*!|>?-%@`\\\t\r\n \x85\u2028\ufeffé",
    *("\n---\n", "\n--- ", "\n---", "\n...\n", "\r\n", "\n\n", ": ", "- ", " #", "|+", ">-", "|2"),
    *("&a ", "*a", "&a\n", "<<: *a", "!!str ", "!!map ", "? ", "null", "~", "{}", "[]"),
    *("\nkind: Deployment\n", "\nkind: Service\n", "\nkind: List\n", "\nitems:\n", "\nmetadata:\n"),
    *('\nx: "\n', '"\n', "\nx: [\n", "]\n", "\n<<: {kind: Deployment}\n", '\n"kind": Job\n'),
]
STRUCTURAL_KEYS = re.compile(
    r"^(kind|metadata|spec|---| +(annotations|tolerations|template|spec))", re.M
)


def iter_seed_streams():
    """Yield each workload with its config sources, so that a trial is fast but computes hashes."""
    texts = [
        (EXAMPLES / "rendered.yaml").read_text(),
        *(read_real_stream(name).decode() for name in list_stream_names()),
    ]
    for text in texts:
        documents = [
            document for document in re.split(r"(?m)^(?=---$)", text) if len(document) < 12_000
        ]
        for workload in (document for document in documents if "containers:" in document):
            sources = [
                document
                for document in documents
                if re.search(r"(?m)^kind: (ConfigMap|Secret)$", document)
                and re.search(r"(?m)^  name: \"?([\w.-]+)", document)[1] in workload
            ]
            yield [*sources[:2], documents[1], workload]


def mutate_stream(documents, rng):
    """Join `documents` and apply a few text mutations that `rng` chooses."""
    if rng.random() < 0.3:
        objects = parse_reference("".join(documents))
        objects = [{"kind": "List", "items": objects}] if rng.random() < 0.3 else objects
        plain = rng.random() < 0.6  # Plain YAML exercises the partial patch.
        documents = [f"---\n{dump_random_style(item, rng, plain)}" for item in objects]
    text = "".join(documents)
    for _ in range(rng.choice([1, 1, 2, 4])):
        key_offsets = [
            offset for match in STRUCTURAL_KEYS.finditer(text) for offset in match.span()
        ]
        offset = (
            rng.choice(key_offsets)
            if key_offsets and rng.random() < 0.6
            else rng.randrange(len(text))
        )
        start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset) + 1 or len(text)
        fragment = rng.choice(FRAGMENTS)
        text = rng.choice(
            [
                text[:offset] + fragment + text[offset:],
                text[:start] + fragment + text[start:],
                text[: end - 1] + " " + fragment + text[end - 1 :],
                text[:offset] + text[offset + 1 :],
                text[:start] + text[end:],
                text[:end] + text[start:],
                text[:start] + text[start:end].lstrip() + text[end:],
                text[: end - 1] if offset > 1000 else text + fragment,
            ]
        )
    return text


def parse_reference(text, typed=False):
    """Parse `text` with PyYAML and go-yaml's merge order. `typed` keeps the tags of scalars."""

    def convert_node(node):
        if isinstance(node, yaml.SequenceNode):
            return list(map(convert_node, node.value))
        if isinstance(node, yaml.ScalarNode):
            if node.tag.endswith(":null"):
                return None
            is_typed = typed and node.tag.endswith((":int", ":float", ":bool"))
            return (node.tag, node.value) if is_typed else node.value
        result = {}
        for key, value in node.value:
            if key.tag.endswith(":merge"):
                for merged in value.value[::-1] if value.id == "sequence" else [value]:
                    result |= convert_node(merged)
            else:
                result["null" if convert_node(key) is None else key.value] = convert_node(value)
        return result

    nodes = yaml.compose_all(text if text.endswith("\n") else text + "\n", yaml.CSafeLoader)
    return [document for document in map(convert_node, nodes) if document is not None]


def emit_flow_style(data):
    """Serialize `data` like JSON, but with explicit keys, which have no length limit."""
    if isinstance(data, dict):
        pairs = (f"? {emit_flow_style(key)}: {emit_flow_style(data[key])}" for key in data)
        return "{" + ", ".join(pairs) + "}"
    if isinstance(data, list):
        return "[" + ", ".join(map(emit_flow_style, data)) + "]"
    text = json.dumps(data, ensure_ascii=False)
    return re.sub("[\x85\u2028\ufeff]", lambda match: json.dumps(match[0])[1:-1], text)


def count_typed_scalars(data):
    """Count the numbers and booleans in `data`, which was parsed with `typed`."""
    if isinstance(data, (dict, list)):
        items = data.values() if isinstance(data, dict) else data
        return sum(map(count_typed_scalars, items), Counter())
    return Counter([data] if isinstance(data, tuple) else [])


def run_trial(streams, seed):
    """Render the mutation of one of `streams` that `seed` determines, and return the result."""
    rng = random.Random(seed)
    text = mutate_stream(rng.choice(streams), rng)
    try:
        output = render_text(PLAN, text)
    except Error:
        output = None
    try:
        before = parse_reference(text)
    except yaml.YAMLError, TypeError, ValueError, RecursionError:
        return "not YAML"
    if output is None:
        return "rejected"
    # Flow style bypasses the header scan and the block layout logic, so it is the reference.
    canonical = "".join(f"---\n{emit_flow_style(item)}\n" for item in before)
    assert parse_reference(output) == parse_reference(render_text(PLAN, canonical)), f"seed {seed}"
    types = [count_typed_scalars(parse_reference(stream, typed=True)) for stream in (text, output)]
    assert types[0] == types[1], f"seed {seed}"
    assert render_text(PLAN, output) == output, f"seed {seed}"
    return "correct"


def main(seconds, seed=0):
    """Run trials from `seed` for `seconds`, and return whether any failed."""
    streams, result_counts, deadline = (
        list(iter_seed_streams()),
        Counter(),
        time.monotonic() + seconds,
    )
    while time.monotonic() < deadline:
        try:
            result_counts[run_trial(streams, seed)] += 1
        except Exception as error:
            result_counts["FAILED"] += 1
            print(f"seed {seed}: {error!r}"[:300], flush=True)
        seed += 1
    print(dict(result_counts))
    return bool(result_counts["FAILED"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
