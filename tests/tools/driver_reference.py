"""Generates the tables of docs/drivers.md from the driver records. Run it to update the page."""

from postrender import drivers
from tests.support.tools import ROOT

PAGE = ROOT / "docs/drivers.md"
MARKER = "<!-- The rest is generated from the drivers' records. -->\n"


def render_page():
    """Return the page with the text after MARKER regenerated."""
    all_drivers = drivers.load_all_drivers()
    headers = ("Driver", "Provisioner", "Section", "Expansion", "Snapshots", "Attributes")
    summary = _format_table(headers, map(_build_summary_row, all_drivers))
    details = "".join(map(_format_details, all_drivers))
    return PAGE.read_text().partition(MARKER)[0] + MARKER + summary + details


def _build_summary_row(driver):
    layout = driver.section
    capabilities = (driver.supports_expansion, driver.build_snapshot_parameters, driver.attributes)
    return (
        f"[{driver.title}](#{driver.title.lower().replace(' ', '-')})",
        f"`{driver.provisioner}`",
        f"`{layout.name}.{layout.list_key}`" if layout else "",
        *("yes" if capability else "no" for capability in capabilities),
    )


def _format_details(driver):
    keys_by_description = {}
    for key, value_type in driver.parameters.items():
        keys_by_description.setdefault(value_type.description, []).append(key)
    rows = [(_format_names(keys), description) for description, keys in keys_by_description.items()]
    if driver.file_systems.choices:
        rows.append(("`csi.storage.k8s.io/fstype`", driver.file_systems.description))
    facts = "".join(f"- {fact}.\n" for fact in _iter_facts(driver))
    text = f"\n### {driver.title}\n\n{facts}{_format_table(('Parameter', 'Values'), rows)}"
    if driver.rules:
        rules = ((rule.text, "warning" if rule.is_warning else "error") for rule in driver.rules)
        text += _format_table(("Rule", "Severity"), rules)
    return text


def _iter_facts(driver):
    case = "case-insensitive" if driver.ignores_key_case else "case-sensitive"
    severity = "an error" if driver.rejects_unknown_keys else "a warning"
    yield f"Keys are {case}, and an unknown key is {severity}"
    if driver.aliases:
        yield ", ".join(
            f"`{alias}` is an alias of `{key}`" for alias, key in driver.aliases.items()
        )
    if layout := driver.section:
        built_in = _format_names(layout.built_in_classes) or "none"
        yield f"The section's classes bind with `{layout.binding_mode}`. Built in: {built_in}"
        shorthands = (
            f"`{key}`" if key == parameter else f"`{key}` (`{parameter}`)"
            for key, parameter in layout.shorthands.items()
        )
        yield f"Shorthands: {', '.join(shorthands)}"
    if driver.requires_delayed_binding:
        yield "A class that doesn't bind with `WaitForFirstConsumer` gets a warning"
    if driver.attributes:
        yield f"Attributes: {_format_names(driver.attributes)}"


def _format_names(names):
    return ", ".join(f"`{name}`" for name in names)


def _format_table(headers, rows):
    lines = (f"| {' | '.join(row)} |\n" for row in rows)
    return f"\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}\n{''.join(lines)}"


if __name__ == "__main__":
    PAGE.write_text(render_page())
