"""Reading a release's history through Helm, for a storage backend outside the cluster."""

import pytest

from postrender.errors import Error
from postrender.helm.history import History, HistoryEntry, RevisionStatus
from postrender.helm.release import Release
from postrender.helm.storage import ExternalStorage
from tests.unit.helm.test_executable import write_helm_script


@pytest.fixture
def read_history(tmp_path, monkeypatch):
    def read_with_script(body):
        monkeypatch.setenv("HELM_BIN", str(write_helm_script(tmp_path / "bin", body)))
        return ExternalStorage(Release("apps", "web"), {}).read_history()

    return read_with_script


def test_history_is_parsed(read_history):
    history = read_history("""echo '[{"revision": 4, "status": "deployed"}]'""")
    assert history.entries == (HistoryEntry(4, RevisionStatus.DEPLOYED, run_id=None),)


def test_missing_release_has_an_empty_history(read_history):
    assert read_history("echo 'Error: release: not found' >&2; exit 1") == History()


def test_other_failure_is_raised(read_history):
    with pytest.raises(Error, match="connection refused"):
        read_history("echo 'Error: connection refused' >&2; exit 1")
