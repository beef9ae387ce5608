import json

import pytest

from onert_core.util.json_file import write_json


@pytest.mark.parametrize("rows", [[], [{"a": "x\ny"}, {"a": [2]}]])
def test_an_iterator_becomes_a_list_with_one_item_per_line(tmp_path, rows):
    write_json(tmp_path / "r.json", {"rows": iter(rows), "counts": {"é": 1}}, version=7)
    text = (tmp_path / "r.json").read_text()
    assert json.loads(text) == {"format": 7, "rows": rows, "counts": {"é": 1}}
    assert all(json.dumps(row) in text for row in rows)
