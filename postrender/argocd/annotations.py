"""The annotations that control how Argo CD syncs generated objects."""

import hashlib

from postrender.kubernetes import storage_class
from postrender.kubernetes.generated import GeneratedObject
from postrender.render.injection import InjectedObjects
from postrender.yaml_io import emitter
from postrender.yaml_io.data import QuotedString
from postrender.yaml_io.fields import Field

_SYNC_WAVE = "argocd.argoproj.io/sync-wave"
_SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
_COMPARE_OPTIONS = "argocd.argoproj.io/compare-options"
_DIGEST = "storagegen/digest"

# Both precede the chart's wave 0, whose pods may need this storage and would block a later wave.
_OPERATOR_WAVE, _OPERAND_WAVE = "-2", "-1"
_BUILT_IN_GROUPS = ("", storage_class.GROUP)


def add_sync_annotations(injected: InjectedObjects, *, recreate_classes: bool) -> None:
    """Set the sync waves and options of the `injected` objects.

    With `recreate_classes`, Argo CD may recreate a StorageClass to change an immutable field.
    """
    for generated, resource in injected:
        annotations = resource["metadata"]["annotations"]
        # The equivalent of Helm's `keep` policy: a bad commit must not delete data or machines.
        # An object that is retained this way must not make the Application OutOfSync.
        _add_option(annotations[_SYNC_OPTIONS], "Prune=false")
        _add_option(annotations[_COMPARE_OPTIONS], "IgnoreExtraneous")
        if generated.api_version.rpartition("/")[0] not in _BUILT_IN_GROUPS:
            _add_option(annotations[_SYNC_OPTIONS], "SkipDryRunOnMissingResource=true")
        if generated.awaits_operator:
            annotations[_SYNC_WAVE].set(_OPERAND_WAVE)
        elif generated.installs_operator:
            annotations[_SYNC_WAVE].set(_OPERATOR_WAVE)
        if generated.kind == "StorageClass":
            _annotate_storage_class(generated, annotations, recreate=recreate_classes)


def _annotate_storage_class(
    generated: GeneratedObject, annotations: Field, *, recreate: bool
) -> None:
    # Under server-side apply, Argo CD does not detect a removed field, but it detects a new digest.
    digest = hashlib.sha256(emitter.emit_flow(generated.data).encode()).hexdigest()
    annotations[_DIGEST].set(QuotedString(digest[:16]))
    # Only a client-side apply can be forced. It patches the StorageClass if possible, otherwise
    # recreates it, and restores the old one if the new one is rejected.
    _add_option(annotations[_SYNC_OPTIONS], "ServerSideApply=false")
    if recreate:
        _add_option(annotations[_SYNC_OPTIONS], "Force=true")


def _add_option(annotation: Field, option: str) -> None:
    """Append `option` to the comma-separated `annotation`, unless the user has set its key."""
    options = [item.strip() for item in annotation.as_str().split(",") if item.strip()]
    if option.partition("=")[0] not in (item.partition("=")[0] for item in options):
        options.append(option)
    annotation.set(",".join(options))
