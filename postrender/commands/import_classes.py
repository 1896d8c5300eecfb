"""`import`: prints the cluster's StorageClasses as a config."""

import os

from postrender.class_import import ClassImport
from postrender.cluster.api_client import ApiClient
from postrender.cluster.proxy import KubectlProxy
from postrender.commands.options import CommandParser
from postrender.helm.command import HelmCommand
from postrender.kubernetes.kinds import STORAGE_CLASSES
from postrender.system import console


def build_parser() -> CommandParser:
    """Build the parser of `import`."""
    parser = CommandParser("import", "helm storagegen import > classes.yaml")
    parser.usage = "%(prog)s [OPTIONS] [Helm's --kubeconfig and --kube-* flags]"
    parser.add_argument(
        "--release",
        default="",
        metavar="NAME",
        help="the release that will deploy the config; its StorageClasses are not excluded",
    )
    parser.add_argument(
        "--all", action="store_true", help="include every StorageClass, whatever its owner"
    )
    return parser


def run_command(arguments: list[str]) -> int:
    """Print the StorageClasses of the cluster that Helm's flags in `arguments` select."""
    command = HelmCommand.parse("import", arguments[1:])
    options = build_parser().parse_args(command.to_argv())
    with KubectlProxy({**os.environ, **command.to_environment()}) as proxy:
        storage_classes = ApiClient(proxy).list_objects(STORAGE_CLASSES)
    class_import = ClassImport(
        storage_classes, release_name=options.release, include_foreign=options.all
    )
    console.print_text(class_import.format_config())
    if not storage_classes:
        console.log_message("the cluster has no StorageClass")
    if not os.isatty(1):  # a terminal already shows these messages, as the config's comments
        for message in class_import.messages:
            console.log_message(message)
    return 0
