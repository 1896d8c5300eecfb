"""`check`: runs the checks on rendered manifests from stdin, for a deploy with plain Helm."""

import os

from postrender.cluster.api_client import ApiClient
from postrender.cluster.cached_reader import CachedClusterReader
from postrender.cluster.interface import ForbiddenError
from postrender.cluster.proxy import KubectlProxy
from postrender.commands.inputs import load_optional_plan
from postrender.commands.options import CommandParser
from postrender.errors import Error
from postrender.helm.command import HelmCommand
from postrender.helm.release import Release
from postrender.helm.storage import open_release_storage
from postrender.kubernetes.generated import is_managed
from postrender.kubernetes.manifest.stream import ManifestStream
from postrender.kubernetes.redaction import register_manifest
from postrender.preflight.action import Mode
from postrender.preflight.context import (
    DesiredManifest,
    PreflightRequest,
    StoredRevisions,
)
from postrender.preflight.findings import (
    make_not_checked_finding,
    make_unknown_release_finding,
)
from postrender.preflight.registry import run_checks
from postrender.system import console

_RELEASE_LABELS = ("app.kubernetes.io/instance", "release")


def build_parser() -> CommandParser:
    """Return the parser of `check`."""
    parser = CommandParser(
        "check",
        "helm storagegen template web ./chart | helm storagegen check --release web -n apps",
    )
    parser.usage = "%(prog)s [OPTIONS] [Helm's -n, --kubeconfig and --kube-* flags]"
    parser.add_argument(
        "--release", metavar="NAME", help="the release (default: the one in the input's labels)"
    )
    for flag in ("--force-conflicts", "--force-replace", "--take-ownership"):
        parser.add_argument(flag, action="store_true", help="check for a deploy with this flag")
    parser.add_allow_option()
    parser.add_output_option("text", "json")
    parser.add_config_options()
    return parser


def run_command(arguments: list[str]) -> int:
    """Run the command line `arguments`, which starts with `check`. Return 1 if a check fails."""
    command = HelmCommand.parse("check", arguments[1:])
    options = build_parser().parse_args(command.to_argv())
    stream = ManifestStream(console.read_stdin("check"))
    register_manifest(lambda: stream)
    if not any(stream.iter_resources()):
        raise Error("the input has no objects to check; did the command before the pipe fail?")
    # The stream is already rendered, so a missing config cannot remove objects from it.
    plan = load_optional_plan(options.config, options.config_set)
    name = options.release or _infer_release_name(stream)
    is_generating = (plan.classes or plan.objects) and plan.owner in ("", name)
    if is_generating and not any(is_managed(each.labels) for each in stream.iter_resources()):
        raise Error(
            "the input has none of the objects that the config generates, so it isn't rendered; "
            "pipe from `helm storagegen template`, not from `helm template`"
        )

    environment = {**os.environ, **command.to_environment()}
    with KubectlProxy(environment) as proxy:
        cluster = ApiClient(proxy)
        release = Release(environment.get("HELM_NAMESPACE") or proxy.get_default_namespace(), name)
        revisions = _read_revisions(release, cluster, environment)
        # Helm keeps a release's apply strategy, so the stored revision implies Helm's version.
        is_helm_3 = not (revisions.base and revisions.base.server_side)
        reader = CachedClusterReader(cluster)
        request = PreflightRequest(command, Mode.CHECK, release, plan, reader, is_helm_3)
        context = request.create_context(DesiredManifest(stream), revisions)
        report = run_checks(context, options.allow)
    if options.output == "json":
        console.print_json(report.to_json())
    else:
        console.print_text(report.format_text())
    return 0 if report.ok else 1


def _read_revisions(
    release: Release, cluster: ApiClient, environment: dict[str, str]
) -> StoredRevisions:
    """Return the revision that an upgrade would start from, or why it cannot be read."""
    if not release.name:
        return StoredRevisions(
            base_unknown=make_unknown_release_finding("", "the release name is unknown")
        )
    storage = open_release_storage(release, cluster, environment)
    try:
        number = storage.read_history().upgrade_base
        return StoredRevisions(storage.read_revision(number) if number else None)
    except ForbiddenError as error:
        return StoredRevisions(base_unknown=make_not_checked_finding(error))


def _infer_release_name(stream: ManifestStream) -> str:
    for label in _RELEASE_LABELS:
        names = {resource.labels.get(label) for resource in stream.iter_resources()}
        # `helm template` uses "release-name" if it is given none.
        if len(names := names - {None, "release-name"}) == 1:
            return str(names.pop())
    return ""
