"""The `Cluster` protocol, with its request, result and error types."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple, Protocol

from postrender.errors import Error
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.yaml_io.data import Data

FIELD_MANAGER = "storagegen"


class ForbiddenError(Error):
    """This identity lacks the RBAC permission for a read."""


class UnavailableError(Error):
    """The API server gave no usable response, even after retries."""


class ServiceUnavailableError(UnavailableError):
    """The last response was 503. From discovery, it means that an aggregated API is down."""


class StatusReason(Enum):
    """The outcome of a write."""

    OK = auto()
    NOT_FOUND = auto()  # the object, or one that it depends on
    ALREADY_EXISTS = auto()
    STALE = auto()  # the object has changed since it was read
    FIELD_CONFLICT = auto()  # another field manager owns a field
    INVALID = auto()
    IMMUTABLE = auto()  # invalid as an update, but valid as a new object
    REJECTED = auto()  # by an admission policy, a webhook or a quota
    DISRUPTION_BUDGET = auto()  # a PodDisruptionBudget does not allow the eviction at present
    WEBHOOK_UNAVAILABLE = auto()
    DRY_RUN_UNSUPPORTED = auto()
    FORBIDDEN = auto()  # by RBAC


class StatusDetail(Enum):
    """A cause of failure that the API server reports only in its message. Several can apply."""

    OVER_QUOTA = auto()
    PORT_ALLOCATED = auto()  # a Service's node port or cluster IP is in use
    RESIZE_REFUSED = auto()  # the StorageClass of a PVC does not allow expansion
    NAMESPACE_MISSING = auto()
    IMMUTABLE_FIELD = auto()
    REFERENCE_MISSING = auto()  # admission did not find an object that the message names
    POLICY_PARAMS_MISSING = auto()  # a ValidatingAdmissionPolicy has no parameter object
    WEBHOOK = auto()  # an admission webhook denied the request, or could not be called


class StatusCause(NamedTuple):
    """An entry of `details.causes` in a Status."""

    field: str
    message: str
    manager: str = ""  # the field manager that owns `field`, in a field conflict


@dataclass(frozen=True)
class ApiResult:
    """The result of a write. `message` and `causes` never contain a Secret's value."""

    reason: StatusReason
    message: str = ""
    causes: tuple[StatusCause, ...] = ()
    object: ApiObject | None = None
    details: frozenset[StatusDetail] = frozenset()

    @property
    def ok(self) -> bool:
        return self.reason is StatusReason.OK

    @property
    def is_over_quota(self) -> bool:
        return self.reason is StatusReason.REJECTED and StatusDetail.OVER_QUOTA in self.details

    @property
    def has_invalid_fields(self) -> bool:
        """Whether validation failed. An INVALID result with no causes could not be decoded."""
        return self.reason is StatusReason.INVALID and bool(self.causes)

    def raise_for_status(self, action: str, *accepted: StatusReason) -> None:
        """Raise an Error that names `action`, unless the reason is OK or one of `accepted`."""
        if not self.ok and self.reason not in accepted:
            raise Error(f"can't {action}: {self.message}")


@dataclass(frozen=True)
class WriteRequest:
    """A write. `body` is a merge patch for `patch`, and DeleteOptions for `delete` and `evict`."""

    verb: Literal["create", "apply", "patch", "update", "delete", "evict"]
    ref: ObjectRef
    body: Data
    manager: str = FIELD_MANAGER
    force: bool = False  # take conflicting fields from other field managers
    strict: bool = False  # reject unknown fields


class ApiResource(NamedTuple):
    """The discovery record of a kind."""

    plural: str
    is_namespaced: bool
    can_be_listed: bool
    short_names: tuple[str, ...] = ()


class Cluster(Protocol):
    """A thread-safe client. Any call may raise UnavailableError, and a read ForbiddenError."""

    def list_api_versions(self) -> list[str]:
        """Return the preferred version of each API group."""

    def get_api_resources(self, api_version: str) -> dict[str, ApiResource]:
        """Return the resources of `api_version` by kind, or none if it is not served."""

    def reset_discovery(self) -> None:
        """Clear the discovery cache, for example while an operator installs its CRDs."""

    def get[View: ApiObject](self, ref: ObjectRef[View]) -> View | None:
        """Return the object `ref`, or None if it does not exist."""

    def list_objects[View: ApiObject](
        self,
        collection: ObjectRef[View],
        *,
        labels: str = "",
        metadata_only: bool = False,
        limit: int = 0,
    ) -> list[View]:
        """Return the objects of `collection` that match the selector `labels`.

        `metadata_only` omits all other fields. A nonzero `limit` is the maximum object count.
        """

    def write(
        self,
        request: WriteRequest,
        /,
        *,
        dry_run: bool = False,
        before_attempt: Callable[[], None] | None = None,
    ) -> ApiResult:
        """Send `request`. With `dry_run`, the API server validates it and persists nothing.

        Call `before_attempt` before each attempt, retries included. Its exception ends the write.
        """
