"""The README's commands and sample output."""

import re

from tests.support.helm import Helm
from tests.support.process import EXAMPLES, copy_project, run_command, run_storagegen
from tests.support.simulated_node import start_pods
from tests.support.tools import ROOT

README = (ROOT / "README.md").read_text()


def extract_code_blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", README)


def test_commands_work_in_fresh_clone(helm, cluster, namespace, tmp_path):
    # `bin/test` would run this test recursively.
    script = re.sub(r"(?m)^bin/test\b.*", "", "".join(extract_code_blocks("sh")))
    env = Helm(helm.name, tmp_path).env | {"STORAGEGEN_PYTHON": None, "HELM_NAMESPACE": namespace}
    clone = copy_project(tmp_path / "helm-storagegen")
    run_command("bash", "-e", "-o", "pipefail", "-c", script, cwd=clone, env=env)
    assert cluster.get("storageclass", "gp3")["parameters"]["encrypted"] == "true"
    assert cluster.get("deployment", "shop-web", "-n", namespace)

    start_pods(cluster, namespace)
    command, *expected_lines = (
        extract_code_blocks("console")[0].replace(" apps/", f" {namespace}/").splitlines()
    )
    stderr = run_command("sh", "-c", command.removeprefix("$ "), cwd=clone, env=env).stderr
    assert [
        line for line in stderr.splitlines() if line.startswith("storagegen:")
    ] == expected_lines
    for cleanup_command in re.findall(
        r"`([^`]+)`", README.partition("To undo that")[2].split("\n\n")[0]
    ):
        run_command(*cleanup_command.split(), "-n", namespace, env=env)
    assert cluster.list_objects("persistentvolumeclaims", namespace) == {}
    assert cluster.list_objects("storageclasses") == {}


def test_sample_diff_matches_render():
    assert (
        extract_code_blocks("yaml")[0].partition("\n")[2]
        in (EXAMPLES / "storagegen.yaml").read_text()
    )
    before = (EXAMPLES / "rendered.yaml").read_text()
    after = run_storagegen("render", stdin=before, cwd=EXAMPLES).stdout
    for hunk in extract_code_blocks("diff")[0].split(" ...\n"):
        lines = hunk.splitlines(keepends=True)
        assert "".join(line[1:] for line in lines) in after
        assert "".join(line[1:] for line in lines if line[0] == " ") in before
