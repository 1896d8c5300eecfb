"""A multi-document YAML stream that can be searched, edited and serialized."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Container, Iterator
from functools import cache, partial
from itertools import accumulate, islice, pairwise

from postrender.errors import Error
from postrender.kubernetes.manifest.document import Document, GeneratedDocument
from postrender.kubernetes.manifest.install_order import get_install_rank
from postrender.kubernetes.manifest.resource import Resource
from postrender.system import limits
from postrender.yaml_io.data import Data

# YAML forbids this in the first column of a scalar, so splitting on it needs no parser.
_SEPARATOR = re.compile(rb"\n---(?![^ \t\r\n])")


class ManifestStream:
    """The documents in `source`. `name` identifies the stream in error messages."""

    def __init__(self, source: bytes, name: str = "input") -> None:
        self._bom = BOM_UTF8 if source.startswith(BOM_UTF8) else b""
        self._documents = list(_split_documents(source.removeprefix(BOM_UTF8), name))

    def iter_resources(self, kinds: Container[str] | None = None) -> Iterator[Resource]:
        """Yield the resources of `kinds` (by default all) in order, without parsing the others."""
        for document in self._documents:
            for resource in document.resources:
                if kinds is None or resource.kind in kinds:
                    yield resource

    def find(self, group: str, kind: str) -> list[Resource]:
        """Return the resources of `kind` in the API `group`."""
        return self.find_any({(group, kind)})

    def find_any(self, kinds: Collection[tuple[str, str]]) -> list[Resource]:
        """Return the resources whose API group and kind are in `kinds`."""
        return list(self.iter_by_kinds(kinds))

    def iter_by_kinds(self, kinds: Collection[tuple[str, str]]) -> Iterator[Resource]:
        """Yield the resources whose API group and kind are in `kinds`, parsing them lazily."""
        for resource in self.iter_resources({kind for _, kind in kinds}):
            # Avoid parsing every core Service when searching for, say, Knative's Service.
            group = "" if resource.document.is_core else resource.group
            if (group, resource.kind) in kinds:
                yield resource

    def insert(self, objects: list[Data]) -> list[Resource]:
        """Insert `objects` in Helm's install order, and return their resources."""
        new_documents = [GeneratedDocument(data) for data in objects]
        pending = sorted(new_documents, key=_get_document_rank)[::-1]
        merged: list[Document] = []
        for document in self._documents:
            while pending and _get_document_rank(pending[-1]) < _get_document_rank(document):
                merged.append(pending.pop())
            merged.append(document)
        self._documents = merged + pending[::-1]
        return [document.resources[0] for document in new_documents]

    def drop(self, predicate: Callable[[Resource], bool]) -> None:
        """Remove each document in which all resources satisfy `predicate`."""
        self._documents = [
            document
            for document in self._documents
            if not (document.resources and all(map(predicate, document.resources)))
        ]

    def serialize(self) -> list[bytes]:
        """Return the stream in chunks, because joining them would double the memory use."""
        chunks = [self._bom] if self._bom else []
        previous = b""
        for document in self._documents:
            current = document.serialize()
            if previous and not previous.endswith(b"\n"):
                chunks.append(b"\n")
            if previous and not _SEPARATOR.match(b"\n" + current[:4]):
                chunks.append(b"---\n")
            chunks.append(current)
            previous = current
        return chunks


def _split_documents(source: bytes, name: str) -> Iterator[Document]:
    separators = islice(_SEPARATOR.finditer(source), limits.MAX_STREAM_DOCUMENTS)
    starts = [0, *(separator.start() + 1 for separator in separators)]
    if len(starts) > limits.MAX_STREAM_DOCUMENTS:
        raise Error(
            f"the input has more documents than the limit of {limits.MAX_STREAM_DOCUMENTS:,}"
        )
    texts = [source[start:end] for start, end in pairwise([*starts, len(source)]) if start < end]

    @cache
    def count_preceding_lines() -> list[int]:
        """Count lazily, because only error messages need line numbers."""
        return [0, *accumulate(text.count(b"\n") for text in texts)]

    def format_line(index: int, line: int) -> str:
        return f"{name} line {count_preceding_lines()[index] + line}"

    return (Document(text, partial(format_line, index)) for index, text in enumerate(texts))


def _get_document_rank(document: Document) -> int:
    return max((get_install_rank(resource.kind) for resource in document.resources), default=-1)
