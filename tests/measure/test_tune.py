from functools import partial

import numpy as np
import pytest

import onert_core as oc
from onert_core.formats import read_model
from onert_core.measure.tune import Cost, cheapest_path, tune
from onert_core.plugin import registry
from support import add_then_maximum, control_flow, fed, model_bytes, needs, node
from support.composites import rms_norms


def path(crossing):
    slow, fast = Cost(3, 0), Cost(1, crossing)
    return cheapest_path([{"a": slow}, {"a": slow, "b": fast}, {"a": slow, "b": fast}, {"a": slow}])


def test_a_faster_backend_is_used_only_where_it_repays_the_crossing():
    assert path(crossing=3) == ["a", "b", "b", "a"]
    assert path(crossing=5) == ["a", "a", "a", "a"]


def test_the_rules_of_an_earlier_tuning_do_not_steer_the_candidates():
    only_adds = oc.Backend("only_adds")
    only_adds.kernel("ADD")(lambda node: np.add)
    model, arrays = read_model(add_then_maximum()), [np.ones((1, 4), np.float32)]
    with oc.use(select={"@1": only_adds}):  # it would decline op 1
        (plan,) = tune(model, None, ["cpu_numpy"], arrays, 1, lambda done, total: None)
    assert (plan.backends, plan.select) == (["cpu_numpy"], {})


def test_a_tuned_placement_does_not_use_a_fused_kernel_that_was_not_judged():
    needs("ai_edge_litert")
    model, arrays = read_model(rms_norms()), [np.ones((3, 64), np.float32)]
    (best,) = tune(model, None, ["litert"], arrays, 1, lambda done, total: None)
    assert oc.Runner(model, best.backends, best.select).placement[1].backend == "core"


def test_a_backend_is_judged_by_its_declarations_and_the_file_says_so(monkeypatch):
    npu = oc.Backend("npu")
    npu.kernel("TANH")(lambda node: lambda x: np.tanh(x) + np.float32(0.01))
    model = read_model(model_bytes([node("TANH", fed("float32", [4]))]))
    search = partial(tune, model, None, ["npu"], [np.ones(4, np.float32)], 1, lambda *_: None)
    monkeypatch.setitem(registry.current().backends, "npu", npu)
    with pytest.raises(oc.Unsupported, match="none of npu runs it correctly"):
        search()
    npu.declare("TANH", max_error=0.02)
    (plan,) = search()
    assert "# npu gets 1 op on which it is only as accurate as it declares." in plan.to_toml("m", 1)


def test_an_endless_loop_stops_at_the_configured_limit(monkeypatch):
    monkeypatch.setenv("ONERT_CORE_MAX_LOOP_TURNS", "50")
    model = read_model(control_flow.count_to(10, step=0))
    with pytest.raises(oc.InputError, match="50 times"):
        tune(model, None, ["cpu_numpy"], [np.zeros((), np.int32)], 1, lambda *_: None)
