"""Selectors, which match objects by kind, name, namespace and labels."""

lazy from difflib import SequenceMatcher

from postrender.config.sections.base import Located
from postrender.config.setting import Setting
from postrender.errors import Error
lazy from postrender.kubernetes.manifest.resource import Resource
lazy from postrender.kubernetes.sources import ConfigSource

_MAX_SUGGESTIONS = 5


class Selector(Located):
    """A conjunction of conditions. An empty `kind`, `namespace` or `labels` matches any object."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.kind = setting["kind"].as_str()
        self.name_pattern = setting["name"].as_pattern() if setting["name"].is_set else None
        self.namespace = setting["namespace"].as_str()
        self.labels = setting["labels"].as_str_dict()

    def matches(self, candidate: Resource | ConfigSource) -> bool:
        """Return whether `candidate` satisfies every condition."""
        return self.kind in ("", candidate.kind) and not self._list_mismatches(candidate)

    def make_no_match_error(self, candidates: list[Resource]) -> Error:
        """Return the error for a rule that matches none of `candidates`, listing the closest."""
        pattern_text = self._setting["name"].as_str()
        closest = sorted(
            candidates,
            key=lambda candidate: (
                len(self._list_mismatches(candidate)),
                -SequenceMatcher(None, pattern_text, candidate.name).quick_ratio(),
            ),
        )[:_MAX_SUGGESTIONS]
        suggestions = "".join(
            f"\n  {candidate}: {', '.join(self._list_mismatches(candidate))}"
            for candidate in closest
        )
        return self.make_error(
            "matches nothing; correct it, or add `optional: true` to the rule. "
            + (
                f"The closest objects:{suggestions}"
                if closest
                else "The input has no object of a supported kind."
            )
        )

    def _list_mismatches(self, candidate: Resource | ConfigSource) -> list[str]:
        mismatches = []
        if self.kind not in ("", candidate.kind):
            mismatches.append(f"its kind is {candidate.kind}")
        if self.name_pattern and not self.name_pattern.fullmatch(candidate.name):
            mismatches.append("the pattern doesn't match its whole name")
        if self.namespace and self.namespace != candidate.namespace:
            mismatches.append("another namespace" if candidate.namespace else "no namespace")
        for key, value in self.labels.items():
            if candidate.labels.get(key) != value:
                mismatches.append(f"no label {key}={value}")
        return mismatches
