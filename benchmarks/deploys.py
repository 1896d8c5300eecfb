"""The commands that use a cluster, with an API server and its controllers on loopback."""

import os
import re
import time
from pathlib import Path

from benchmarks.commands import HELM_SHIM, install_helm_plugin
from benchmarks.tables import print_header, print_row, print_stream_table
from benchmarks.timing import Command, time_interleaved
from tests.support.cluster import start_cluster
from tests.support.gateway import start_gateway
from tests.support.objects import (
    dump_yaml,
    make_claim_template,
    make_pvc,
    make_stateful_set,
    parse_yaml,
)
from tests.support.process import LAUNCHER, run_command, run_storagegen, write_chart
from tests.support.simulated_node import DEFAULT_CLASS, start_pods
from tests.support.tools import fetch_tool, read_real_stream

STREAMS = ("prometheus", "bitnami-grafana-loki", "argo-cd")
# Each revision has another chart label, so that every object changes, as with a new version.
CHANGING_TEMPLATE = """{{ .Files.Get "stream.yaml" | replace "helm.sh/chart: "
    (printf "helm.sh/chart: r%d-" (ternary .Release.Revision 0 (not .Values.same))) }}"""
SALT_CONFIG = "configHash: {salt: sixteen-characters}"


def measure_cluster_commands():
    """Start a cluster, and print the timings of upgrades, checks and storage changes."""
    (directory := Path("cluster").resolve()).mkdir()
    Path("salt.yaml").write_text(SALT_CONFIG)
    with start_cluster(directory) as cluster:
        os.environ |= {"KUBECONFIG": str(cluster.kubeconfig), "HELM_NAMESPACE": "apps"}
        os.environ["PATH"] = f"{fetch_tool('kubectl').parent}{os.pathsep}{os.environ['PATH']}"
        os.environ["STORAGEGEN_CONFIG"] = str(Path("salt.yaml").resolve())
        cluster.run_kubectl("create", "namespace", "apps")
        cluster.create(DEFAULT_CLASS)
        for measure in (_measure_upgrades, _measure_slow_server, _measure_storage_changes):
            measure(cluster)
            print()
    del os.environ["STORAGEGEN_CONFIG"], os.environ["HELM_NAMESPACE"]


def _measure_upgrades(cluster):
    print_stream_table({name: _time_helm(name, 3) | _time_helm(name, 4) for name in STREAMS})


def _time_helm(name, version):
    helm, env = install_helm_plugin(version)
    stream = {"stream.yaml": read_real_stream(name)}
    release = (
        "rel",
        write_chart(Path(name).resolve(), CHANGING_TEMPLATE, files=stream),
        "--no-hooks",
    )
    run_command(helm, "install", *release, env=env)
    rounds, results = 11 if name == STREAMS[0] else 3, {}

    def compare_variants(label, plain_arguments, variants):
        commands = (
            Command(arguments, env=env)
            for arguments in ([helm, *plain_arguments], *variants.values())
        )
        plain_timing, *timings = time_interleaved(*commands, rounds=rounds)
        results[f"Helm {version}: {label}"] = plain_timing
        for variant, timing in zip(variants, timings, strict=True):
            results[f"Helm {version}: {label}, {variant}"] = (
                f"{timing} ({timing.format_ratio(plain_timing)})"
            )

    unchanged_upgrade = ("upgrade", *release, "--set=same=true")
    compare_variants(
        "`upgrade` of nothing",
        unchanged_upgrade,
        {"checked": [helm, "storagegen", *unchanged_upgrade]},
    )
    full_upgrade = ("upgrade", *release, "--set=same=false")
    variants = {
        "checked": [helm, "storagegen", *full_upgrade],
        "by `storagegen-helm`": [HELM_SHIM, *full_upgrade],
        "as `diff`": [helm, "storagegen", "diff", *full_upgrade[1:]],
    }
    compare_variants("`upgrade` of all", full_upgrade, variants)
    rollback_arguments = ("rollback", "rel", "--no-hooks")
    compare_variants(
        "`rollback`", rollback_arguments, {"checked": [helm, "storagegen", *rollback_arguments]}
    )
    run_command(helm, "uninstall", "rel", "--no-hooks", env=env)
    return results


def _measure_slow_server(cluster):
    """Time `check` of a deployed release against kubectl's own dry run of the same objects."""
    helm, env = install_helm_plugin(4)
    with_crds = read_real_stream("kube-prometheus-stack-with-crds").decode()
    crds = [
        document
        for document in re.split(r"(?m)^---$", with_crds)
        if "/crds/" in document[:200] or "\nkind: CustomResourceDefinition" in document
    ]
    cluster.run_kubectl("apply", "--server-side", "-f", "-", stdin="\n---\n".join(crds))
    cluster.run_kubectl("wait", "--for=condition=Established", "crd", "--all")
    # No pod serves its webhooks, and kubectl would send its hooks as objects.
    stack = [
        item
        for item in re.split(r"(?m)^---$", read_real_stream("kube-prometheus-stack").decode())
        if not re.search(r"helm\.sh/hook\b|kind: \w+WebhookConfiguration", item)
    ]
    pvc_stream = dump_yaml(*(make_pvc(f"c{number}", "standard") for number in range(450)))
    print_header("Release", "Objects", "Each request", "`check`", "kubectl")
    for name, stream, delay in (
        ("kube-prometheus-stack", "\n---\n".join(stack), 0.05),
        ("PVCs", pvc_stream, 0.1),
    ):
        Path("stream.yaml").write_text(stream)
        chart = write_chart(
            Path("slow"), '{{ .Files.Get "stream.yaml" }}', files={"stream.yaml": stream}
        )
        run_command(helm, "install", "rel", chart, env=env)
        dry_run = ("apply", "--server-side", "--dry-run=server", "--field-manager=helm", "-f", "-")
        with start_gateway(cluster) as gateway:
            gateway.rule = lambda _, forward, delay=delay: time.sleep(delay) or forward()
            check_timing, kubectl = time_interleaved(
                Command([LAUNCHER, "check", "--release=rel"], "stream.yaml", gateway.env),
                Command([fetch_tool("kubectl"), *dry_run], "stream.yaml", gateway.env),
                rounds=3 if delay < 0.1 else 1,
                warm_up=delay < 0.1,
            )
        assert b"not checked" not in check_timing.output
        object_count = len(kubectl.output.splitlines())
        print_row(
            name,
            object_count,
            f"{delay * 1000:.0f} ms",
            check_timing,
            f"{kubectl} ({kubectl.format_ratio(check_timing)})",
        )
        run_command(helm, "uninstall", "rel", env=env)


def _measure_storage_changes(cluster):
    print_header("Command", "Time")
    database = make_stateful_set(claims=[make_claim_template(size="{{ .Release.Revision }}Gi")])
    database["spec"] |= {"replicas": 100, "podManagementPolicy": "Parallel"}
    chart = write_chart(Path("database"), dump_yaml(database))
    for version in (3, 4):
        helm, env = install_helm_plugin(version)
        env |= {"HELM_NAMESPACE": (namespace := cluster.create_namespace())}
        run_command(helm, "install", "db", chart, env=env)
        start_pods(cluster, namespace)
        (timing,) = time_interleaved(
            Command([helm, "storagegen", "upgrade", "db", chart], env=env), rounds=3
        )
        pvcs = cluster.list_objects("persistentvolumeclaims", namespace).values()
        assert [pvc["spec"]["resources"]["requests"]["storage"] for pvc in pvcs] == ["5Gi"] * 100
        print_row(f"Helm {version}: `upgrade` that expands 100 PVCs", timing)
    provision = [
        f"aws.provision[{index}]={{name: c{index}, type: gp3, iops: {3000 + index}}}"
        for index in range(100)
    ]
    classes = run_storagegen("manifests", *(f"--config-set={entry}" for entry in provision)).stdout
    cluster.create(*parse_yaml(classes))
    print_row(
        "`import` of 105 classes",
        *time_interleaved(Command([LAUNCHER, "import", "--all"]), rounds=7),
    )
