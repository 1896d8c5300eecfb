"""Determines who manages a live object, if a given release does not.

A release with an empty namespace matches a release of that name in any namespace.
"""

from postrender.helm.release import Release
from postrender.kubernetes.objects import ApiObject
from postrender.kubernetes.reconcilers import find_reconciler


def is_owned_by_release(live: ApiObject, release: Release) -> bool:
    """Return whether `live` has the Helm ownership metadata of `release`."""
    owner = Release.from_owned_object(live)
    return bool(owner and owner.name == release.name and release.namespace in ("", owner.namespace))


def find_foreign_release(live: ApiObject, release: Release) -> Release | None:
    """Return the Helm release that owns `live`, unless that is `release`."""
    return None if is_owned_by_release(live, release) else Release.from_owned_object(live)


def find_foreign_owner(live: ApiObject, release: Release) -> Release | str | None:
    """Return the other Helm release, or the name of the reconciler, that manages `live`.

    Return None if `live` belongs to `release` or to no manager.
    """
    if is_owned_by_release(live, release):
        return None
    return Release.from_owned_object(live) or find_reconciler(live) or None
