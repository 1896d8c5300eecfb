"""Prints the events of a deploy on stderr, as plain lines."""

from postrender.deploy.events import (
    HelmKilled,
    InstallResumed,
    LockContended,
    OperationStarted,
    PlanValidated,
    PreflightFinished,
    RecoveryStarted,
    RollbackStarted,
    SecondaryFailure,
    UninstallStarted,
    VolumesRemain,
)
from postrender.operations.events import (
    Event,
    FileSystemResizePending,
    ObjectRestored,
    PodEvicted,
    PodRestartBlocked,
    ResizeNeedsRestart,
    StillWaiting,
    StuckPodKept,
    StuckPodReplaced,
    WorkloadRestarted,
)
from postrender.reporting.remount import format_remount_remedy
from postrender.system import console


def log_event(event: Event) -> None:
    """Print `event` on stderr."""
    if isinstance(event, PreflightFinished):
        console.log_warnings(event.diagnostics)
        console.write_stderr(event.report.format_text())
    elif message := format_event(event):
        console.log_message(message)


def format_event(event: Event) -> str:
    """Return the message for `event`, or an empty string if it needs none."""
    match event:
        case LockContended(lock, host, lease_seconds):
            return (
                f"release lock {lock.namespace}/{lock.name} is held by host {host}; waiting up to "
                f"{lease_seconds:g}s for its lease to expire"
            )
        case RecoveryStarted():
            return "the previous run was interrupted; recovering from its journal"
        case InstallResumed(release, is_first_phase_deployed=True):
            return f"{release} stopped after phase 1; continuing with phase 2"
        case InstallResumed(release):
            return f"{release} has no successful revision; installing it again"
        case PlanValidated(operations):
            lines = (f"\n  {number}. {each}" for number, each in enumerate(operations, 1))
            return f"a real run would:{''.join(lines)}"
        case OperationStarted(operation, number, total) if total > 1:
            return f"step {number} of {total}: {operation}"
        case StillWaiting(awaited, elapsed_seconds, timeout):
            return f"waiting for {awaited} ({elapsed_seconds:.0f}s of {timeout:g}s)"
        case ObjectRestored(ref, is_suspended):
            suffix = ", suspended so that it does not run again" if is_suspended else ""
            return f"restored the previous {ref}{suffix}"
        case WorkloadRestarted(ref):
            return f"restarted {ref}"
        case FileSystemResizePending(pvc):
            return f"{pvc} is expanded; its file system is resized when a pod next mounts it"
        case ResizeNeedsRestart(pvc, pods):
            remedy = format_remount_remedy(pods)
            return f"{pvc} is expanded, but its file system needs a pod restart: {remedy}"
        case PodEvicted(pod):
            return f"evicted {pod}"
        case PodRestartBlocked(pod, awaited):
            command = pod.format_kubectl_command("delete")
            return f"the restart of {pod} waits for {awaited}; to accept downtime, run `{command}`"
        case StuckPodReplaced(pod):
            return f"replacing {pod}, which is unready at an abandoned revision"
        case StuckPodKept(pod, reason):
            command = pod.format_kubectl_command("delete")
            return f"cannot replace the unready, outdated {pod}: {reason}; run `{command}`"
        case RollbackStarted(revision):
            return f"rolling back to revision {revision}"
        case UninstallStarted(release):
            return f"uninstalling {release.name}"
        case VolumesRemain(volumes) if volumes:
            lines = (f"\n  {each.pvc} ({each.pvc.spec.size})" for each in volumes)
            return f"these PVCs remain after the uninstall:{''.join(lines)}"
        case HelmKilled():
            return (
                "Helm was killed, because this run was stopped until its lease had almost expired"
            )
        case SecondaryFailure(error, is_journal_kept):
            suffix = "\nthe journal stays in the cluster, and the next run recovers from it"
            return f"{error}{suffix if is_journal_kept else ''}"
    return ""
