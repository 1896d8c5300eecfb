"""The commands that unmount a volume from its pods, so that its file system can expand."""

from collections import Counter
from collections.abc import Sequence

from postrender.kubernetes.objects import ObjectRef
from postrender.kubernetes.views.pod import Pod


def format_remount_remedy(pods: Sequence[Pod]) -> str:
    """Return the quoted commands that stop all of `pods` before any successor starts.

    A Deployment is scaled to zero. It would replace a deleted pod at once, so the volume would stay
    mounted, with two writers.
    """
    replica_counts = Counter(
        ObjectRef("apps/v1", "Deployment", pod.namespace, pod.deployment_name)
        for pod in pods
        if pod.deployment_name
    )
    scale_commands = {ref: ref.format_kubectl_command("scale") for ref in replica_counts}
    commands = [f"{command} --replicas=0" for command in scale_commands.values()]
    commands += (
        f"{pod.ref.format_kubectl_command('wait')} --for=delete --timeout=1h"
        if pod.deployment_name
        else pod.ref.format_kubectl_command("delete")
        for pod in pods
    )
    commands += (f"{scale_commands[ref]} --replicas={n}" for ref, n in replica_counts.items())
    return ", then ".join(f"`{command}`" for command in commands)
