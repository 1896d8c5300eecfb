"""Earlier releases of storagegen, extracted from git history."""

import subprocess

import pytest

from tests.support.process import run_command
from tests.support.tools import ROOT

# One release for each stored format.
RELEASE_COMMITS = {"0.1.0": "6fcd71e", "0.2.1": "f7c6aa0"}


def extract_release(version, directory):
    """Extract the release `version` into `directory`, and return the directory."""
    command = ["git", "archive", RELEASE_COMMITS[version]]
    archive = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    directory.mkdir(parents=True, exist_ok=True)
    run_command("tar", "-x", stdin=archive, cwd=directory)
    return directory


def require_release(version, directory):
    """Call `extract_release`, and skip the test if the checkout lacks the commit."""
    try:
        return extract_release(version, directory)
    except subprocess.CalledProcessError:
        pytest.skip(f"this checkout lacks commit {RELEASE_COMMITS[version]}")
