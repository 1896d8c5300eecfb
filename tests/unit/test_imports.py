"""The import graph has no cycle, and the layer contract in pyproject.toml detects violations."""

import graphlib
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.process import run_command, write_files
from tests.support.tools import ROOT

# In a subprocess, because grimp resolves a package through this process's `sys.modules`.
PRINT_IMPORTS = """
import grimp
graph = grimp.build_graph("postrender", cache_dir=None)
for module in graph.modules:
    print(module, *graph.find_modules_directly_imported_by(module))
"""


def find_import_cycle(project_directory):
    output = run_command(sys.executable, "-c", PRINT_IMPORTS, cwd=project_directory).stdout
    imports = {module: imported for module, *imported in map(str.split, output.splitlines())}
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


@pytest.fixture
def skeleton(tmp_path):
    """The project's contract and top-level modules, with no imports."""
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    paths = [*ROOT.glob("postrender/*.py"), *ROOT.glob("postrender/*/__init__.py")]
    return write_files(tmp_path, {path.relative_to(ROOT): "" for path in paths})


def test_modules_have_no_import_cycle():
    cycle = find_import_cycle(ROOT)
    assert not cycle, " <- ".join(cycle)


def test_cycle_through_lazy_import_is_detected(skeleton):
    modules = {
        "postrender/helm/a.py": "lazy from postrender.helm.b import name",
        "postrender/helm/b.py": "import postrender.helm.a",
    }
    cycle = find_import_cycle(write_files(skeleton, modules))
    assert set(cycle) == {"postrender.helm.a", "postrender.helm.b"}


@pytest.mark.parametrize(
    ("module", "source", "expected_code"),
    [
        pytest.param("render/a", "lazy import postrender.config", 0, id="downward"),
        pytest.param("render/a", "lazy from postrender import deploy", 1, id="upward"),
        pytest.param("render/a", "lazy import postrender.cluster", 1, id="sibling"),
        pytest.param("unlisted", "", 1, id="no layer"),
    ],
)
def test_layer_contract_allows_only_downward_imports(skeleton, module, source, expected_code):
    write_files(skeleton, {f"postrender/{module}.py": source})
    linter = Path(sys.executable).with_name("lint-imports")
    output = run_command(linter, "--no-cache", cwd=skeleton, code=expected_code).stdout
    assert (f"postrender.{module.replace('/', '.')}" in output) == bool(expected_code)
