"""The commands that need no cluster, each beside the plain command that it replaces."""

from pathlib import Path

from benchmarks.tables import print_header, print_row, print_stream_table
from benchmarks.timing import Command, time_interleaved
from tests.support.process import EXAMPLES, LAUNCHER, run_command, write_chart
from tests.support.tools import ROOT, fetch_tool, read_real_stream

STREAMS = ("bitnami-wordpress", "argo-cd")
HELM_SHIM = LAUNCHER.with_name("storagegen-helm")


def install_helm_plugin(version):
    """Install the plugin in Helm `version`, and return its executable and its environment."""
    helm, home = fetch_tool(f"helm{version}"), Path(f"helm{version}").resolve()
    env = {"HELM_DATA_HOME": home, "STORAGEGEN_HELM": helm}
    if not home.exists():
        run_command(helm, "plugin", "install", ROOT, env=env | {"STORAGEGEN_RENDERER": "1"})
    return helm, env


def measure_offline_commands():
    """Print the timings of the generators, and of each way to render a chart."""
    print_header("Command", "Time")
    for command, example in (("values", "openstack"), ("manifests", "cloudstack")):
        (timing,) = time_interleaved(
            Command([LAUNCHER, command], cwd=EXAMPLES / example), rounds=11
        )
        print_row(f"`{command}`, examples/{example}", timing)
    print()
    print_stream_table({name: _time_stream(name) for name in STREAMS})


def _time_stream(name):
    source = read_real_stream(name)
    Path("stream.yaml").write_bytes(source)
    files = {"stream.yaml": source, "storagegen.yaml": Path("storagegen.yaml").read_text()}
    chart = write_chart(Path(name).resolve(), '{{ .Files.Get "stream.yaml" }}', files=files)
    piped = (Command([LAUNCHER, command], "stream.yaml") for command in ("render", "explain"))
    results = dict(zip(("`render`", "`explain`"), time_interleaved(*piped, rounds=7), strict=True))
    for version in (3, 4):
        helm, env = install_helm_plugin(version)
        renderer = "storagegen-render" if version == 4 else LAUNCHER.with_name("storagegen-render")
        template = ("template", "rel", chart)
        commands = {
            "`helm template`": [helm, *template],
            "the same with `--post-renderer`": [helm, *template, "--post-renderer", renderer],
            "`helm storagegen template`": [helm, "storagegen", *template],
            "`storagegen-helm template`": [HELM_SHIM, *template],
            "`argocd generate`": [LAUNCHER, "argocd", "generate"],
        }
        env |= {"ARGOCD_APP_NAME": "rel"}
        runs = (Command(arguments, env=env, cwd=chart) for arguments in commands.values())
        timings = zip(commands, time_interleaved(*runs, rounds=7), strict=True)
        results |= {f"Helm {version}: {label}": timing for label, timing in timings}
    return results
