from onert_core.measure.grouping import by_module, by_op
from onert_core.measure.profile import Row


def row(op, name, seconds, share=None):
    return Row([0], [op], "npu", seconds, share and 10 * share, share, op, "float32", name, "")


def summary(groups):
    return [(group.name, group.rows, group.seconds, group.share_of_peak) for group in groups]


def test_the_share_of_an_op_is_weighted_by_time():
    rows = [row("ADD", "", 1), row("CONV_2D", "", 1, 1.0), row("CONV_2D", "", 3, 0.5)]
    assert summary(by_op(rows)) == [("CONV_2D float32", 2, 4, 0.625), ("ADD float32", 1, 1, None)]


def test_numbered_blocks_are_one_module_and_long_tables_are_cut_higher_up():
    attention = [
        f"a.b.Net/a.b.Layer_{n}/attention/{part};1" for n in (0, 1) for part in "abcdefghi"
    ]
    mlp = [f"a.b.Net/a.b.Layer_7/mlp/{part}" for part in "abcdefghi"]
    assert summary(by_module([row("ADD", name, 1) for name in attention + mlp])) == [
        ("Net/Layer_*/attention", 18, 18, None),
        ("Net/Layer_*/mlp", 9, 9, None),
    ]
