"""Converts a cluster's StorageClasses to a config that renders the same immutable fields."""

from postrender import drivers
from postrender.class_import.entries import ImportedEntry, select_entry
from postrender.class_import.ownership import describe_owner
from postrender.config.schema_file import load_schema
from postrender.errors import Error
from postrender.kubernetes.views.storage_class import StorageClass
from postrender.yaml_io import emitter
from postrender.yaml_io.data import FALSE_WORDS, TRUE_WORDS, Data, QuotedString
from postrender.yaml_io.fields import Field, Tree


class ClassImport:
    """The imported config, and the `messages` that explain its exceptions."""

    def __init__(
        self, classes: list[StorageClass], *, release_name: str = "", include_foreign: bool = False
    ) -> None:
        """Import `classes`.

        Unless `take_all` is set, a class that belongs to a platform, or to a release other than
        `release`, gets an entry but is also listed in `storageClasses.exclude`.
        """
        self.messages: list[str] = []
        self._config = Field(Tree({}, "the imported config"))
        included, excluded = [], []
        for live in sorted(classes, key=lambda live: live.name):
            if not (entry := self._add_entry(live)):
                continue
            owner = describe_owner(live, release_name)
            if owner and not include_foreign:
                self._add_message(live, f"belongs to {owner}, so storageClasses.exclude lists it")
                excluded.append(live)
                continue
            if owner:
                self._add_message(live, f"belongs to {owner}")
            included.append((live, entry))
        if excluded:
            patterns = [QuotedString(live.name.replace(".", "[.]")) for live in excluded]
            self._config["storageClasses"]["exclude"].set(patterns)
        self._set_default_class(included)

    def format_config(self) -> str:
        """Return the config as YAML, preceded by `messages` as comments."""
        sections = self._config.as_dict()
        config = {
            name: _drop_default_values(name, sections[name])
            for name in (*drivers.FAMILIES, "storageClasses")
            if name in sections
        }
        comments = "".join(f"# {message}\n" for message in self.messages)
        # An empty config is not written as `{}`, which could not be appended to a config file.
        return comments + (emitter.emit_block(config) if config else "")

    def _add_entry(self, live: StorageClass) -> ImportedEntry | None:
        try:
            entry = select_entry(live, self._config)
        except Error as error:
            self._add_message(live, f"is omitted, as no config can generate it: {error}")
            return None
        entry.add_to(self._config)
        if entry.violation:
            self._add_message(
                live, f"is `unchecked`, as it violates its driver's rules: {entry.violation}"
            )
        return entry

    def _set_default_class(self, included: list[tuple[StorageClass, ImportedEntry]]) -> None:
        default_key = self._config["storageClasses"]["default"]
        defaults = [live for live, _ in included if live.is_default]
        # Among several defaults, Kubernetes uses the newest, and then the first by name.
        defaults.sort(key=lambda live: live["metadata"]["creationTimestamp"].as_str(), reverse=True)
        if defaults and defaults[0].name in TRUE_WORDS | FALSE_WORDS:
            self._add_message(
                defaults[0], "is the default, but a config parses that name as a boolean"
            )
            defaults = []
        if defaults:
            default_key.set(defaults[0].name)
        elif any(entry.requests_default for _, entry in included):
            default_key.set(False)
        for live in defaults[1:]:
            self._add_message(live, f"is also a default; the config keeps only {defaults[0].name}")

    def _add_message(self, live: StorageClass, text: str) -> None:
        # `text` quotes cluster data, in which a line break would end the YAML comment.
        line = "".join(character if character.isprintable() else " " for character in text)
        self.messages.append(f"{live.name} {line}")


def _drop_default_values(section_name: str, section: dict[str, Data]) -> dict[str, Data]:
    return {
        key: value
        for key, value in section.items()
        if value != load_schema().get_rule((section_name, key)).get("default")
    }
