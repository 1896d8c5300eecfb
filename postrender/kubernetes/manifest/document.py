"""One YAML document of a stream: the resources that it contains, and their serialization."""

from collections.abc import Callable, Iterator

from postrender.errors import Error
from postrender.kubernetes.manifest.header_scan import scan_header
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.source_text import SourceText
from postrender.yaml_io.data import Data, FieldPath
from postrender.yaml_io.emitter import emit_block
from postrender.yaml_io.partial_patch import patch_mappings
from postrender.yaml_io.patcher import patch_text


class Document(SourceText):
    """A document with its resources: one, none, or the items of a List."""

    def __init__(self, raw: bytes, format_line: Callable[[int], str]) -> None:
        super().__init__(raw, format_line)
        if header := scan_header(raw):
            kind, self.is_core, self._header_size = header
            self.resources = [Resource(self, kind)] if kind else []
        else:
            self.resources = list(self._iter_resources(self.data, (), ""))

    def serialize(self) -> bytes:
        """Return the original bytes, patched with the edits of the resources."""
        edited_resources = [
            resource
            for resource in self.resources
            if resource.is_edited and resource.data != resource.original
        ]
        if not edited_resources:
            return self.raw
        text = self._decode_text()
        if patched := self._try_partial_patch(text, edited_resources):
            return patched.encode()
        edits = {resource.path: resource.data for resource in edited_resources}
        try:
            return patch_text(text, _apply_edits(self.data, edits, ())).encode()
        except Error as error:
            raise Error(f"{edited_resources[0].locate(())}: {error}") from None

    def _try_partial_patch(self, text: str, resources: list[Resource]) -> str | None:
        if not (root_index := self._offset_index):
            return None
        edits = []
        for resource in resources:
            if len(resource.path) > 2:
                return None  # The items of a nested List are not indexed.
            index = root_index.children[resource.path[1]] if resource.path else root_index
            edits.append((index, resource.original, resource.data))
        return patch_mappings(text, edits)

    def _iter_resources(self, data: Data, path: FieldPath, default_kind: str) -> Iterator[Resource]:
        if not isinstance(data, dict):
            return
        kind = data.get("kind") or default_kind
        if not isinstance(kind, str):
            return
        if isinstance(data.get("items"), list):  # Kubernetes' only criterion for a List
            for index, item in enumerate(data["items"]):
                item_path = (*path, "items", index)
                yield from self._iter_resources(item, item_path, kind.removesuffix("List"))
        elif kind:
            yield Resource(self, kind, path)


class GeneratedDocument(Document):
    """A generated object. It has no text until it is serialized, so transforms can edit it."""

    def __init__(self, data: Data) -> None:
        self.raw = b""
        self.data = data
        self._header_size = 0
        self.resources = [Resource(self, data["kind"])]

    def format_location(self, line: int = 1) -> str:
        """Return "generated", because the document has no `line` in the input."""
        return "generated"

    def serialize(self) -> bytes:
        """Return the object in block style, after a document separator."""
        return b"---\n" + emit_block(self.resources[0].data).encode()


def _apply_edits(data: Data, edits: dict[FieldPath, Data], path: FieldPath) -> Data:
    """Return `data`, which is at `path`, with the resources in `edits` replaced."""
    if path in edits:
        return edits[path]
    if not (isinstance(data, dict) and isinstance(data.get("items"), list)):
        return data
    items = [
        _apply_edits(item, edits, (*path, "items", index))
        for index, item in enumerate(data["items"])
    ]
    return {**data, "items": items}
