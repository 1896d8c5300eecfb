"""The fixture that runs the `values` command."""

import pytest
import yaml

from tests.support.process import run_storagegen, write_files
from tests.unit.chart_values.support import FILES


@pytest.fixture
def run_values(tmp_path):
    """Return a function that runs `values`, and returns its parsed stdout or its error message."""

    def run_values(config, *arguments, **options):
        write_files(tmp_path, {"storagegen.yaml": config, **FILES})
        result = run_storagegen("values", *arguments, cwd=tmp_path, **options)
        return result.stderr if result.returncode else yaml.safe_load(result.stdout)

    return run_values
