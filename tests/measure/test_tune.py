from onert_core.measure.tune import Cost, cheapest_path


def path(crossing):
    slow, fast = Cost(3, 0), Cost(1, crossing)
    return cheapest_path([{"a": slow}, {"a": slow, "b": fast}, {"a": slow, "b": fast}, {"a": slow}])


def test_a_faster_backend_is_used_only_where_it_repays_the_crossing():
    assert path(crossing=3) == ["a", "b", "b", "a"]
    assert path(crossing=5) == ["a", "a", "a", "a"]
