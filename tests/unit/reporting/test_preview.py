"""Tests for the text, Markdown and JSON formats of a preview."""

import json
import re

from postrender.preflight.report import PreflightReport
from postrender.reporting.manifest_diff import ChangeKind
from postrender.reporting.markdown import format_markdown
from postrender.reporting.preview import ObjectDiff, PodChange, Preview
from postrender.reporting.text import format_preview
from postrender.yaml_io.emitter import emit_json


def make_preview(text, object_count=1):
    entries = [
        ObjectDiff("ConfigMap", "", text, ChangeKind.ADDED, [], [f"+ {text}"] * 20)
    ] * object_count
    pods = [PodChange("Deployment", "", text, True, [text])]
    return Preview(
        text, True, {"added": object_count}, entries, pods, [text] * 2, [text], PreflightReport({})
    )


def test_markup_and_control_characters_in_user_text_are_escaped():
    markup = "``` @all <img src=x>\n```\n# title [a](b) \x1b[2J`"
    assert "\x1b" not in format_preview(make_preview(markup), use_color=False)
    without_blocks = re.sub(r"(?ms)^(`{3,})\w+\n.*?^\1$", "", format_markdown(make_preview(markup)))
    prose = re.sub(r"(?<!`)(`+) .*? \1(?!`)", "", without_blocks)
    assert "pods restart" in prose
    assert not set(prose) & set("@<[`\x1b")


def test_markdown_is_within_the_comment_limit_and_lists_every_object():
    text = format_markdown(make_preview("x" * 60, object_count=200))
    assert (len(text) < 65_536, text.count("#### ")) == (True, 200)
    assert "`-o text`" in text


def test_json_keys_and_values_are_stable():
    preview = make_preview("web")
    identity = {"namespace": "", "name": "web"}
    assert json.loads(emit_json(preview.to_json())) == {
        "release": "web",
        "changed": True,
        "summary": {"added": 1},
        "objects": [
            {
                "kind": "ConfigMap",
                **identity,
                "change": "added",
                "notes": [],
                "diff": ["+ web"] * 20,
            }
        ],
        "pods": [{"kind": "Deployment", **identity, "restarts": True, "reasons": ["web"]}],
        "steps": ["web", "web"],
        "warnings": ["web"],
        "ok": True,
        "checks": {},
        "findings": [],
    }
