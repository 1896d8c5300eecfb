"""The `Cluster` implementation for a real API server."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import cast, override
from urllib.parse import quote, urlencode

from postrender.cluster.interface import (
    ApiResource,
    ApiResult,
    Cluster,
    ForbiddenError,
    StatusReason,
    UnavailableError,
    WriteRequest,
)
from postrender.cluster.proxy import KubectlProxy
from postrender.cluster.status import classify_status
from postrender.cluster.transport import MAX_RETRIES, Response, Transport
from postrender.errors import Error
from postrender.kubernetes.kinds import SECRETS, parse_object
from postrender.kubernetes.objects import ApiObject, ObjectRef
from postrender.system.concurrency import SingleFlightCache
from postrender.yaml_io.data import Data, drop_empty_values

_JSON = "application/json"
_METADATA_ONLY = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON}"
_METHODS_AND_CONTENT_TYPES = {
    "create": ("POST", _JSON),
    "apply": ("PATCH", "application/apply-patch+yaml"),
    "patch": ("PATCH", "application/merge-patch+json"),
    "update": ("PUT", _JSON),
    "delete": ("DELETE", _JSON),
    "evict": ("POST", _JSON),
}
_ACCESS_REVIEW_PATH = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_MAX_DISCOVERY_RETRIES = 4  # of a 503: an aggregated API, such as metrics, may be permanently down


class ApiClient(Cluster):
    """A client that sends its requests through `kubectl proxy`."""

    def __init__(self, proxy: KubectlProxy) -> None:
        self._transport = Transport(proxy)
        self._discovery: SingleFlightCache[str, dict[str, ApiResource]] = SingleFlightCache()

    @override
    def list_api_versions(self) -> list[str]:
        groups = self._read_json("/apis")["groups"]
        return ["v1", *(group["preferredVersion"]["groupVersion"] for group in groups)]

    @override
    def get_api_resources(self, api_version: str) -> dict[str, ApiResource]:
        return self._discovery.get_or_compute(
            api_version, lambda: self._discover_resources(api_version)
        )

    @override
    def reset_discovery(self) -> None:
        self._discovery = SingleFlightCache()

    @override
    def get[View: ApiObject](self, ref: ObjectRef[View]) -> View | None:
        path = self._resolve_path(ref)
        data = self._read_json(path) if path and ref.name else None
        return cast("View", parse_object(data)) if data else None

    @override
    def list_objects[View: ApiObject](
        self,
        collection: ObjectRef[View],
        *,
        labels: str = "",
        metadata_only: bool = False,
        limit: int = 0,
    ) -> list[View]:
        if not (path := self._resolve_path(collection)):
            return []
        query = urlencode(drop_empty_values({"labelSelector": labels, "limit": limit or None}))
        data = self._read_json(f"{path}?{query}", _METADATA_ONLY if metadata_only else _JSON)
        items = (data or {}).get("items") or []
        type_meta = {"apiVersion": collection.api_version, "kind": collection.kind}
        return [cast("View", parse_object(item | type_meta)) for item in items]

    @override
    def write(
        self,
        request: WriteRequest,
        /,
        *,
        dry_run: bool = False,
        before_attempt: Callable[[], None] | None = None,
    ) -> ApiResult:
        ref = request.ref
        if not (path := self._resolve_path(ref.with_name("") if request.verb == "create" else ref)):
            message = f"the cluster has no {ref.kind} in {ref.api_version}"
            return ApiResult(StatusReason.NOT_FOUND, message)
        response = self._send_write(path, request, before_attempt, dry_run=dry_run)
        if response.ok:
            is_object = response.data.get("kind") == ref.kind
            return ApiResult(
                StatusReason.OK, object=parse_object(response.data) if is_object else None
            )
        secrets = self._collect_secrets(request, response)
        result = classify_status(request, {"code": response.code} | response.data, secrets)
        # Admission also responds with 403, so only an access review identifies an RBAC denial.
        if response.code == HTTPStatus.FORBIDDEN and not self._is_authorized(request):
            return replace(result, reason=StatusReason.FORBIDDEN)
        if result.reason is StatusReason.WEBHOOK_UNAVAILABLE and not dry_run:
            raise UnavailableError(result.message)
        return result

    def _send_write(
        self,
        path: str,
        request: WriteRequest,
        before_attempt: Callable[[], None] | None,
        *,
        dry_run: bool,
    ) -> Response:
        options, body = {"dryRun": "All" if dry_run else ""}, request.body
        final_codes = []
        if request.verb == "evict":
            path, body = f"{path}/eviction", _build_eviction(request)
            final_codes = [HTTPStatus.TOO_MANY_REQUESTS]  # a PodDisruptionBudget's refusal
        elif request.verb != "delete":
            options["fieldManager"] = request.manager
            options["fieldValidation"] = "Strict" if request.strict else "Ignore"
            options["force"] = "true" if request.force else ""
        elif dry_run:
            body = body | {"dryRun": ["All"]}  # the server ignores the query if there is a body
        method, content_type = _METHODS_AND_CONTENT_TYPES[request.verb]
        url = f"{path}?{urlencode(drop_empty_values(options))}"
        headers = {"Content-Type": content_type}
        return self._transport.request(
            method, url, headers, body, final_codes=final_codes, before_attempt=before_attempt
        )

    def _collect_secrets(self, request: WriteRequest, response: Response) -> list[Data]:
        """Return the Secrets that a policy's denial may quote: the request's, and the live one."""
        if not request.ref.has_kind(SECRETS):
            return []
        with suppress(ForbiddenError):
            if response.code != HTTPStatus.CONFLICT and (live := self.get(request.ref)):
                return [request.body, live.data]
        return [request.body]

    def _discover_resources(self, api_version: str) -> dict[str, ApiResource]:
        data = self._read_json(
            _format_api_path(api_version), max_service_retries=_MAX_DISCOVERY_RETRIES
        )
        return {
            resource["kind"]: ApiResource(
                plural=resource["name"],
                is_namespaced=resource["namespaced"],
                can_be_listed="list" in resource["verbs"],
                short_names=tuple(resource.get("shortNames", ())),
            )
            for resource in (data or {}).get("resources") or []
            if "/" not in resource["name"]  # a subresource
        }

    def _resolve_path(self, ref: ObjectRef) -> str | None:
        """Return the URL path of `ref`, or None if its kind is not served."""
        if not (resource := self.get_api_resources(ref.api_version).get(ref.kind)):
            return None
        scope = ["namespaces", ref.namespace] if resource.is_namespaced and ref.namespace else []
        segments = [quote(part, safe=":") for part in (*scope, resource.plural, ref.name) if part]
        return "/".join([_format_api_path(ref.api_version), *segments])

    def _read_json(
        self, url: str, accept: str = _JSON, max_service_retries: int = MAX_RETRIES
    ) -> Data:
        """Return the response body for `url`, or None if there is no such object."""
        response = self._transport.request(
            "GET", url, {"Accept": accept}, max_service_retries=max_service_retries
        )
        if response.ok:
            return response.data
        if response.code == HTTPStatus.FORBIDDEN:
            raise ForbiddenError(response.message)
        # BAD_REQUEST is the response to a name that no object can have.
        if response.code in (HTTPStatus.NOT_FOUND, HTTPStatus.BAD_REQUEST):
            return None
        raise Error(f"the API server responded with {response.code}: {response.message}")

    def _is_authorized(self, request: WriteRequest) -> bool:
        """Return whether RBAC permits `request`."""
        ref, verbs = request.ref, [str(request.verb)]
        if request.verb == "apply":
            try:
                verbs = ["patch"] if self.get(ref) else ["patch", "create"]
            except ForbiddenError:
                return False
        attributes = {
            "group": ref.group,
            "resource": self.get_api_resources(ref.api_version)[ref.kind].plural,
            "namespace": ref.namespace,
            "name": "" if request.verb == "create" else ref.name,
        }
        if request.verb == "evict":
            verbs, attributes["subresource"] = ["create"], "eviction"
        return all(self._is_access_allowed(attributes | {"verb": verb}) for verb in verbs)

    def _is_access_allowed(self, attributes: dict[str, str]) -> bool:
        review = {"spec": {"resourceAttributes": attributes}}
        headers = {"Content-Type": _JSON}
        response = self._transport.request("POST", _ACCESS_REVIEW_PATH, headers, review)
        status = response.data.get("status")
        return isinstance(status, dict) and bool(status.get("allowed"))


def _build_eviction(request: WriteRequest) -> Data:
    return {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": request.ref.name, "namespace": request.ref.namespace},
        "deleteOptions": request.body,
    }


def _format_api_path(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"
