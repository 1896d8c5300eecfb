"""The documentation agrees with the code."""

import re

import pytest

from postrender.argocd.parameters import build_announcement
from postrender.commands.summaries import COMMAND_SUMMARIES
from postrender.preflight.registry import CHECKS
from postrender.system import limits
from tests.support.objects import build_plan
from tests.support.tools import ROOT
from tests.tools import config_reference, driver_reference

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("reference", [config_reference, driver_reference])
def test_generated_tables_are_current(reference):
    assert reference.PAGE.read_text() == reference.render_page(), (
        f"run python -m {reference.__name__}"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked_page = page.parent / target if target else page
        assert linked_page.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", linked_page.read_text()) if anchor else [""]
        assert anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]


def test_documented_configs_are_valid():
    pattern = r"(?s)```yaml\n(# storagegen.yaml\n.*?)```"
    configs = [config for page in PAGES for config in re.findall(pattern, page.read_text())]
    files = {"secrets/password": "a", "cloud.conf": "[Global]"}
    assert len([build_plan(config, files=files) for config in configs]) >= 5


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("README.md", [f"(docs/{path.name})" for path in ROOT.glob("docs/*.md")]),
        ("docs/commands.md", [f"`{command}" for command in COMMAND_SUMMARIES]),
        ("docs/upgrades.md", [f"`{check}`" for check in CHECKS]),
        ("docs/argocd.md", [f"`{parameter['name']}`" for parameter in build_announcement()]),
        (
            "docs/limits.md",
            [
                *(
                    f"| {size // limits.MIB} MiB"
                    for size in (limits.MAX_STREAM_BYTES, limits.MAX_FILE_BYTES)
                ),
                *(
                    f"| {limits.MAX_CONFIG_BYTES // limits.MIB} MiB",
                    f"| {limits.MAX_NESTING_DEPTH} ",
                ),
                f"| {limits.MAX_STREAM_DOCUMENTS:,} ",
            ],
        ),
    ],
)
def test_page_mentions_every_public_name(page, names):
    text = (ROOT / page).read_text()
    assert [name for name in names if name not in text] == []
