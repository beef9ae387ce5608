import runpy

import pytest

from support import ROOT, needs


@pytest.mark.parametrize(
    "name", ["onert_core/ops.pyi", "docs/ops.md", "onert_core/c_abi/files/onert_core.h"]
)
def test_a_generated_file_is_current(name):
    needs("torch")
    content = runpy.run_path(ROOT / "scripts/generate.py")["GENERATED"][ROOT / name]
    assert (ROOT / name).read_text("utf-8") == content(), "run `make generate`"
