"""The other tests run from the checkout, so they would not miss a file that the wheel lacks."""

import zipfile

import pytest
from manual import ROOT


def test_the_wheel_holds_the_report_and_the_stubs(tmp_path, monkeypatch):
    backend = pytest.importorskip("hatchling.build", reason="needs hatchling, the build backend")
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / backend.build_wheel(str(tmp_path))) as wheel:
        packed = set(wheel.namelist())
    source = ROOT / "src"
    # The lazy imports are read from the stubs at run time.
    needed = [*source.glob("condgraph/export/page/*"), *source.rglob("__init__.pyi")]
    names = {path.relative_to(source).as_posix() for path in needed}
    assert "condgraph/export/page/report.html" in names
    assert names <= packed
