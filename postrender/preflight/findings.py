"""The findings that the checks report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from postrender.cluster.interface import ForbiddenError
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.operations.base import Operation
from postrender.system.console import format_list

type SubjectObject = ApiObject | Resource | ObjectRef
type Subject = SubjectObject | list[SubjectObject]


class Severity(StrEnum):
    """The severity of a finding. Only an error stops a deploy. The values are public."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"
    NOT_CHECKED = "not checked"


@dataclass(frozen=True)
class Finding:
    """A `problem` of the object `subject`, with the `remedy` or `operations` that resolve it."""

    severity: Severity
    subject: str
    problem: str
    remedy: str = ""
    operations: tuple[Operation, ...] = ()  # those of an error run if --allow covers it
    refs: tuple[ObjectRef, ...] = ()  # the objects that `--allow CHECK=KIND/NAME` must name


def make_finding(
    severity: Severity,
    subject: Subject,
    problem: str,
    remedy: str = "",
    operations: tuple[Operation, ...] = (),
) -> Finding:
    """Return a `Finding` whose subject text and `refs` both come from the objects in `subject`."""
    refs = tuple(map(_get_ref, subject if isinstance(subject, list) else [subject]))
    return Finding(severity, format_list(list(map(str, refs))), problem, remedy, operations, refs)


def make_group_error(objects: Sequence[SubjectObject], problem: str, remedy: str) -> Finding:
    """Return one error for all `objects`, whose subject text names only the first."""
    refs = tuple(map(_get_ref, objects))
    suffix = f" and {len(refs) - 1} more" if len(refs) > 1 else ""
    return Finding(Severity.ERROR, f"{refs[0]}{suffix}", problem, remedy, refs=refs)


def make_not_checked_finding(reason: object, subject: str = "") -> Finding:
    """Report that a missing RBAC permission, described by `reason`, left `subject` unchecked."""
    remedy = "run the command as a user with that RBAC permission"
    return Finding(Severity.NOT_CHECKED, subject, str(reason), remedy)


def make_unknown_release_finding(subject: str, problem: str) -> Finding:
    """Report that the `problem` of `subject` cannot be evaluated without the release name."""
    return Finding(Severity.NOT_CHECKED, subject, problem, "name the release with --release")


def check_each[Item](
    items: Iterable[Item], check_item: Callable[[Item], Iterable[Finding]]
) -> Iterator[Finding]:
    """Run `check_item` on each of `items`. Report a ForbiddenError as not checked, and continue."""
    for item in items:
        try:
            yield from check_item(item)
        except ForbiddenError as error:
            yield make_not_checked_finding(error)


def _get_ref(subject: SubjectObject) -> ObjectRef:
    if isinstance(subject, Resource):
        return ObjectRef(subject.api_version, subject.kind, subject.namespace, subject.name)
    return subject.ref if isinstance(subject, ApiObject) else subject
