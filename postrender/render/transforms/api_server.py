"""Sets the flags with which kube-apiserver advertises its address."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from postrender.config.sections.api_server import ApiServerSection, parse_ip_address
from postrender.kubernetes.manifest.resource import Resource
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.render.context import API_SERVER_ADDRESS, RenderContext
from postrender.render.transforms.base import Transform
from postrender.yaml_io.data import FieldPath
from postrender.yaml_io.fields import Field

API_SERVER_NAME = "kube-apiserver"

_ADDRESS_FLAG = "--advertise-address"
_HOSTNAME_FLAG = "--external-hostname"
_FLAGS = (_ADDRESS_FLAG, _HOSTNAME_FLAG)
_SHELL_PATTERN = re.compile(r"(?:.*/)?(?:ba|a|da|z)?sh")
_SCRIPT_OPTION_PATTERN = re.compile(r"-[a-z]*c[a-z]*")


class ApiServerTransform(Transform):
    """Applies the `apiServer` section."""

    def __init__(self, section: ApiServerSection) -> None:
        self._section = section

    def apply(self, stream: ManifestStream, context: RenderContext) -> None:
        deployments = find_deployments(stream)
        if not deployments and not self._section.is_optional:
            raise self._section.make_error(
                f"the input has no Deployment {API_SERVER_NAME}; remove this section, or add "
                "`optional: true`"
            )
        for deployment in filter(context.can_edit, deployments):
            container = _get_container(Field(deployment))
            _reject_shell_script(container)
            if API_SERVER_ADDRESS in context.deferred:
                context.add_diagnostic(deployment, "gets no address in the bootstrap phase")
                continue
            address, hostname = self._resolve_endpoint(stream, deployment, context)
            if address:
                _set_flag(container, _ADDRESS_FLAG, address)
            else:
                message = (
                    f"{_ADDRESS_FLAG} is unchanged: it takes an IP, and only a host name is known"
                )
                context.add_diagnostic(deployment, message, is_warning=True)
            _set_flag(container, _HOSTNAME_FLAG, hostname or address)
            context.add_diagnostic(deployment, f"address set by {self._section.location}")

    def _resolve_endpoint(
        self, stream: ManifestStream, deployment: Resource, context: RenderContext
    ) -> tuple[str, str]:
        """Return the IP address and the host name, of which at most one is empty."""
        section = self._section
        if section.address:
            return section.address, section.hostname
        service = find_service(stream, deployment)
        stream_endpoint = get_load_balancer_address(Field(service)) if service else ("", "")
        address, hostname = stream_endpoint if any(stream_endpoint) else context.load_balancer
        if not (address or hostname or section.hostname):
            raise section.make_error(
                f"Service {API_SERVER_NAME} has no load balancer address in the input; set "
                "`address`, or deploy with `helm storagegen install` or `upgrade`, which read it "
                "from the cluster, or defer it with --phase bootstrap"
            )
        return address, section.hostname or hostname


def find_deployments(stream: ManifestStream) -> list[Resource]:
    """Return the kube-apiserver Deployments in `stream`."""
    deployments = stream.find("apps", "Deployment")
    return [deployment for deployment in deployments if deployment.name == API_SERVER_NAME]


def find_service(stream: ManifestStream, deployment: Resource) -> Resource | None:
    """Return the kube-apiserver Service in `stream` that is in the namespace of `deployment`."""
    for service in stream.find("", "Service"):
        if service.name == API_SERVER_NAME and service.matches_namespace(deployment.namespace):
            return service
    return None


def get_load_balancer_address(service: Field) -> tuple[str, str]:
    """Return the first IP address and the first host name in the status of `service`, or ""."""
    entries = service["status"]["loadBalancer"]["ingress"].get_items()
    addresses = (parse_ip_address(entry["ip"]) for entry in entries)
    hostnames = (entry["hostname"].as_str() for entry in entries)
    return next(filter(None, addresses), ""), next(filter(None, hostnames), "")


def get_address_arguments(deployment: Field) -> list[str]:
    """Return the arguments of `deployment` that set the address and the host name."""
    arguments = _get_arguments(_get_container(deployment))
    return [
        argument.as_str()
        for flag in _FLAGS
        for occurrence in _iter_flag_occurrences(arguments, flag)
        for argument in occurrence
    ]


def _get_container(deployment: Field) -> Field:
    containers = deployment["spec"]["template"]["spec"]["containers"]
    names = [container["name"].as_str() for container in containers.get_items()]
    if API_SERVER_NAME not in names:
        raise containers.make_error(
            f"has no container {API_SERVER_NAME}, only: {', '.join(names) or 'none'}"
        )
    return containers[names.index(API_SERVER_NAME)]


def _get_arguments(container: Field) -> list[Field]:
    return container["command"].get_items() + container["args"].get_items()


def _set_flag(container: Field, flag: str, value: str) -> None:
    """Set `value` in the first occurrence of `flag`, keeping its syntax, and remove the others."""
    occurrences = list(_iter_flag_occurrences(_get_arguments(container), flag))
    if not occurrences:
        # Creating `command` would replace the image's entry point.
        key = "command" if container["command"].value and not container["args"].value else "args"
        container[key].append(f"{flag}={value}")
        return
    first, *duplicates = occurrences
    name, separator, _ = first[0].as_str().partition("=")
    replacements: dict[FieldPath, str] = {
        first[0].path: first[0].as_str(),
        first[-1].path: f"{name}={value}" if separator else value,
    }
    removed_paths = {argument.path for duplicate in duplicates for argument in duplicate}
    for argument_list in (container["command"], container["args"]):
        kept = [item for item in argument_list.get_items() if item.path not in removed_paths]
        if argument_list.value:
            argument_list.set([replacements.get(item.path, item.value) for item in kept])


def _iter_flag_occurrences(arguments: list[Field], flag: str) -> Iterator[list[Field]]:
    """Yield each occurrence of `flag` in `arguments`: `--flag=value`, or `--flag` and a value."""
    for index, argument in enumerate(arguments):
        name, separator, _ = argument.as_str().partition("=")
        if name.replace("_", "-") != flag:
            continue
        occurrence = arguments[index : index + (1 if separator else 2)]
        if not separator and occurrence[-1].as_str().startswith("--"):
            raise argument.make_error(f"{flag} has no value after it")
        yield occurrence


def _reject_shell_script(container: Field) -> None:
    """Raise if `container` runs `sh -c`, unless the script forwards its arguments with `$@`."""
    arguments = [argument.as_str() for argument in _get_arguments(container)]
    from_shell = dropwhile(lambda argument: not _SHELL_PATTERN.fullmatch(argument), arguments)
    if not any(map(_SCRIPT_OPTION_PATTERN.fullmatch, from_shell)):  # consumes through the `-c`
        return
    script, script_arguments = next(from_shell, ""), list(from_shell)
    # The first argument after the script is its `$0`, so an appended flag must not be the first.
    if "$@" not in script or not script_arguments or any(flag in script for flag in _FLAGS):
        raise container.make_error(
            f"starts {API_SERVER_NAME} from a shell script, whose flags can't be edited safely; "
            "have the chart forward them, as in: "
            f"""sh -c 'exec {API_SERVER_NAME} "$@"' {API_SERVER_NAME} FLAGS"""
        )
