"""The same job in storagegen, kustomize and yq. The peers write a constant as the hash."""

import gzip
import json
from pathlib import Path

from benchmarks.scaling import build_dense_stream, exclude_streams_with_crds, rename_releases
from benchmarks.tables import format_size, print_header, print_row
from benchmarks.timing import BENCHMARK_CONFIG, Command, time_interleaved
from tests.support.objects import HASH_ANNOTATION, TOLERATIONS, get_pod_spec, render_text
from tests.support.process import LAUNCHER, run_command, run_storagegen, write_files
from tests.support.tools import fetch_tool, read_real_stream, require_corpus

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")

# The fastest of the forms that we know. A regular expression for the kind, or eval-all, is slower.
YQ_EXPRESSION = f"""
    with(select({" or ".join(f'.kind == "{kind}"' for kind in WORKLOAD_KINDS)});
        .spec.template.metadata.annotations["{HASH_ANNOTATION}"] = "0"
        | with(select(.kind == "Deployment");
            .spec.template.spec.tolerations += {json.dumps(TOLERATIONS)}))
"""


def _build_merge_patch(kinds, template):
    body = {"kind": "Any", "metadata": {"name": "any"}, "spec": {"template": template}}
    return {"target": {"kind": kinds}, "patch": json.dumps({"apiVersion": "apps/v1", **body})}


_TOLERATIONS_PATCH = {"op": "add", "path": "/spec/template/spec/tolerations", "value": TOLERATIONS}
_HASH_TRANSFORMER = {
    "apiVersion": "builtin",
    "kind": "AnnotationsTransformer",
    "metadata": {"name": "hash"},
    "annotations": {HASH_ANNOTATION: "0"},
    "fieldSpecs": [
        {"kind": kind, "path": "spec/template/metadata/annotations", "create": True}
        for kind in WORKLOAD_KINDS
    ],
}
KUSTOMIZATIONS = {
    # With no merge patch, kustomize doesn't load Kubernetes' schema.
    "fastest": {
        "patches": [{"target": {"kind": "Deployment"}, "patch": json.dumps([_TOLERATIONS_PATCH])}],
        "transformers": [json.dumps(_HASH_TRANSFORMER)],
    },
    "merging": {
        "patches": [
            _build_merge_patch(
                "|".join(WORKLOAD_KINDS), {"metadata": {"annotations": {HASH_ANNOTATION: "0"}}}
            ),
            _build_merge_patch("Deployment", {"spec": {"tolerations": TOLERATIONS}}),
        ]
    },
}


def _iter_streams():
    """Yield a label, a stream and the number of rounds for kustomize, whose time is quadratic.

    That number is 0 if two objects have the same name, which kustomize rejects.
    """
    for name in ("openstack-cinder-csi", "bitnami-wordpress", "kube-prometheus-stack"):
        yield name, read_real_stream(name), 15
    yield "kube-prometheus-stack with CRDs", read_real_stream("kube-prometheus-stack-with-crds"), 3

    paths = sorted(require_corpus().glob("upgrades/*.gz"))
    charts = exclude_streams_with_crds(gzip.decompress(path.read_bytes()) for path in paths)
    yield f"{len(charts)} real charts, joined", b"\n".join(charts), 0
    yield "The same, each its own release", b"".join(rename_releases(charts)), 1
    yield "Bitnami charts, repeated", build_dense_stream(min_size=5e6), 1


def compare_with_peers():
    """Print the time and the peak memory of each tool on each stream."""
    warm_render = Command([LAUNCHER, "render"], "stream.yaml")
    # With no validation cache, every run is a first run.
    cold_render = warm_render._replace(env={"XDG_CACHE_HOME": "/dev/null"})
    yq = Command([fetch_tool("yq"), "--no-colors", YQ_EXPRESSION, "stream.yaml", "classes.yaml"])
    kustomize = [Command([fetch_tool("kustomize"), "build", form]) for form in KUSTOMIZATIONS]
    classes = run_storagegen("manifests").stdout

    peer_labels = ("yq", "kustomize, fastest", "kustomize, merge patches")
    print_header(
        "Stream", "Size", "storagegen", "First run", *peer_labels, "Peak MB, in that order"
    )
    for name, source, rounds in _iter_streams():
        _write_inputs({"stream.yaml": source, "classes.yaml": classes})
        if rounds > 1:
            warm, cold, *peer_timings = time_interleaved(
                warm_render, cold_render, yq, *kustomize, rounds=rounds
            )
        else:
            warm, cold, *peer_timings = time_interleaved(warm_render, cold_render, yq, rounds=7)
            peer_timings += time_interleaved(*kustomize, rounds=1, warm_up=False) if rounds else []
        _verify_outputs(source, (warm, cold), peer_timings)
        print_row(
            *(name, format_size(source), warm, cold),
            *(f"{peer} ({peer.format_ratio(warm)})" for peer in peer_timings),
            *["refused"] * (len(peer_labels) - len(peer_timings)),
            " / ".join(f"{timing.peak_megabytes:.0f}" for timing in (warm, cold, *peer_timings)),
        )


def _write_inputs(inputs):
    write_files(Path(), inputs)
    for form, edits in KUSTOMIZATIONS.items():
        kustomization = {"resources": list(inputs), "sortOptions": {"order": "fifo"}, **edits}
        write_files(Path(form), {**inputs, "kustomization.yaml": json.dumps(kustomization)})


def _verify_outputs(source, storagegen_timings, peer_timings):
    """Assert that the timed outputs have the classes, the hashes and the tolerations."""
    expected = render_text(BENCHMARK_CONFIG, source).encode()
    assert all(timing.output == expected for timing in storagegen_timings)
    object_count = len(_parse_with_yq(source))
    for timing in (storagegen_timings[0], *peer_timings):
        objects = _parse_with_yq(timing.output)
        assert len(objects) == object_count + 4
        assert sum(item.get("provisioner") == "ebs.csi.aws.com" for item in objects) == 4
        for item in (item for item in objects if item["kind"] in WORKLOAD_KINDS):
            # storagegen annotates only the pods that use config.
            if timing is not storagegen_timings[0]:
                assert HASH_ANNOTATION in item["spec"]["template"]["metadata"]["annotations"]
            if item["kind"] == "Deployment":
                assert all(entry in get_pod_spec(item)["tolerations"] for entry in TOLERATIONS)


def _parse_with_yq(text):
    lines = run_command(
        fetch_tool("yq"), "--output-format=json", "--indent=0", stdin=text
    ).stdout.splitlines()
    return [item for item in map(json.loads, lines) if item]
