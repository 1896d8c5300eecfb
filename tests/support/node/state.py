"""The directory through which the test process, the supervisor and the node communicate."""

from pathlib import Path


class StateDirectory:
    """Holds every file of one node. The supervisor deletes it."""

    def __init__(self, path):
        self.path = Path(path)
        self.logs = self.path / "logs"
        self.volumes = self.path / "volumes"
        # Written by the test process.
        self.admin_token = self.path / "admin-token"
        self.desired_sync_frequency = self.path / "desired-sync-frequency"
        self.expansion_failure = self.path / "expansion-failure.json"
        # Written by the node. The first exists once the node is ready.
        self.current_sync_frequency = self.path / "current-sync-frequency"
        self.allocated_loop_devices = self.path / "allocated-loop-devices"

    def read_log_tails(self):
        """Return the end of each log, under its file name."""
        return "\n".join(
            f"== {path.name}\n{path.read_text(errors='replace')[-1500:]}"
            for path in sorted(self.logs.iterdir())
        )


def write_atomically(path, text):
    """Write `text` to `path`, so that another process never reads a part of it."""
    temporary_path = path.with_suffix(".tmp")
    temporary_path.write_text(text)
    temporary_path.replace(path)


def read_if_exists(path):
    """Return the text of `path`, or an empty string if it does not exist."""
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""
