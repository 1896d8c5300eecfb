"""The report of `explain`: what a render changes in each object, and why."""

from collections.abc import Iterator
from dataclasses import dataclass

from postrender.kubernetes.manifest.document import GeneratedDocument
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.render.context import RenderContext
from postrender.render.pipeline import render_stream
from postrender.render.plan import RenderPlan
from postrender.reporting.diff import format_diff
from postrender.reporting.hash_report import HashReport, HashReporter
from postrender.reporting.manifest_diff import ChangeKind, ResourceDiff, diff_manifests
from postrender.system.diagnostics import Diagnostic
from postrender.yaml_io.data import Data


@dataclass
class ObjectReport:
    """The part of a `RenderReport` that concerns one object."""

    kind: str
    namespace: str
    name: str
    change: ChangeKind
    messages: list[str]
    hash: HashReport | None
    diff: list[str]

    def to_json(self) -> Data:
        """Return this report as an item of `objects` in `explain -o json`."""
        return {
            "kind": self.kind,
            "namespace": self.namespace,
            "name": self.name,
            "change": self.change.value,
            "notes": self.messages,
            "hash": self.hash.to_json() if self.hash else None,
            "diff": self.diff,
        }


@dataclass
class RenderReport:
    """The changes of one render. `messages` are those that concern no single object."""

    summary: dict[str, int]
    messages: list[str]
    objects: list[ObjectReport]

    def to_json(self) -> Data:
        """Return the output of `explain -o json`."""
        return {
            "summary": self.summary,
            "notes": self.messages,
            "objects": [entry.to_json() for entry in self.objects],
        }


def build_render_report(
    plan: RenderPlan,
    stream: ManifestStream,
    context: RenderContext,
    previous: ManifestStream | None,
) -> RenderReport:
    """Render `stream` in place with `plan` and `context`, and report the changes.

    The result is compared with the manifest `previous` if it is given, or else with the input.
    """
    render_stream(plan, stream, context)
    register_manifest(lambda: stream)  # It now has the generated Secrets too.
    stream.serialize()  # Raise the errors that `render` would raise for an unsafe edit.
    hash_reporter = HashReporter(plan.hash_rules, stream, context, previous)
    messages_by_subject = _group_messages(context.diagnostics)

    summary = {kind.value: 0 for kind in ChangeKind if previous or kind is not ChangeKind.REMOVED}
    objects = []
    diffs = _diff_with_previous(previous, stream) if previous else _diff_with_input(stream)
    for resource, change, lines in diffs:
        summary[change] += 1
        messages = messages_by_subject.get(resource, [])
        hash_report = hash_reporter.build_report(resource)
        if lines or messages or hash_report or change is not ChangeKind.UNCHANGED:
            identity = resource.kind, resource.namespace, resource.name
            objects.append(ObjectReport(*identity, change, messages, hash_report, lines))
    if previous:
        summary["restarting"] = sum(1 for entry in objects if entry.hash and entry.hash.restarts)
    return RenderReport(summary, messages_by_subject.get(None, []), objects)


def _group_messages(diagnostics: list[Diagnostic]) -> dict[object, list[str]]:
    messages_by_subject: dict[object, list[str]] = {}
    for diagnostic in diagnostics:
        message = f"warning: {diagnostic.text}" if diagnostic.is_warning else diagnostic.text
        messages_by_subject.setdefault(diagnostic.subject, []).append(message)
    return messages_by_subject


def _diff_with_input(stream: ManifestStream) -> Iterator[ResourceDiff]:
    for resource in stream.iter_resources():
        if isinstance(resource.document, GeneratedDocument):
            yield ResourceDiff(resource, ChangeKind.ADDED, format_diff(None, resource.data))
        else:
            lines = format_diff(resource.original, resource.data) if resource.is_edited else []
            yield ResourceDiff.from_lines(resource, lines)


def _diff_with_previous(previous: ManifestStream, stream: ManifestStream) -> Iterator[ResourceDiff]:
    # `helm get manifest` omits hooks, so hooks are compared only if `previous` has some.
    has_hooks = any(resource.is_hook for resource in previous.iter_resources())
    current = (
        resource for resource in stream.iter_resources() if has_hooks or not resource.is_hook
    )
    return diff_manifests(previous.iter_resources(), current)
