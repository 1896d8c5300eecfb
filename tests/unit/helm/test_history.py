"""The typed views of a release's history and records."""

from postrender.helm.history import History, HistoryEntry, Revision, RevisionStatus


def make_history(*statuses):
    numbered = enumerate(map(RevisionStatus, statuses), 1)
    return History(tuple(HistoryEntry(number, status) for number, status in numbered))


def test_unlisted_status_keeps_its_text():
    history = make_history("deployed", "pending-approval")
    assert f"{history.status}" == "pending-approval"
    assert history.status.is_pending
    assert (history.latest, history.upgrade_base) == (2, 1)


def test_absent_and_uninstalled_releases_have_no_upgrade_base():
    assert make_history().status is RevisionStatus.ABSENT
    assert make_history().upgrade_base == 0
    assert make_history("superseded", "uninstalled").upgrade_base == 0


def test_last_successful_revision_falls_back_to_a_superseded_one():
    assert make_history("superseded", "superseded", "failed").last_successful == 2


def test_record_is_parsed():
    record = {
        "version": 3,
        "info": {"status": "failed", "description": "timed out"},
        "manifest": "a: 1",
        "hooks": [{"path": "web/templates/job.yaml", "manifest": "b: 2"}],
        "apply_method": "ssa",
        "config": {"replicas": 2},
    }
    hooks = b"---\n# Source: web/templates/job.yaml\nb: 2\n"
    assert Revision.from_record(record) == Revision(
        3, "timed out", b"a: 1", hooks, True, True, RevisionStatus.FAILED
    )
