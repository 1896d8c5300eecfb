"""The public commands and their one-line summaries, in the order of `--help`."""

COMMAND_SUMMARIES = {
    "render": "Post-render a chart's output, from stdin to stdout",
    "values": "Print the config as a chart's values, or merge it into a values file",
    "manifests": "Print only the generated objects",
    "explain": "Show what rendering changes in a chart's output, and why",
    "check": "Compare rendered output with the cluster, changing nothing",
    "diff": "Show what `upgrade --install` would do, changing nothing",
    "install": "Check and plan, then run `helm install` with the renderer attached",
    "upgrade": "Check and plan, then run `helm upgrade` with the renderer attached",
    "rollback": "Check and plan, then run `helm rollback`",
    "uninstall": "Check that no data is lost, then run `helm uninstall`",
    "template": "Run `helm template` with the renderer attached",
    "argocd": "Run as an Argo CD config management plugin",
    "import": "Print the cluster's StorageClasses as a config",
    "init": "Write a starter config",
    "validate": "Check a config",
    "schema": "Print the config's JSON Schema",
    "doctor": "Check the installation",
}
