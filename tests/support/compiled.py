"""Small graphs for cpu_llvm: run them against cpu_numpy, and look at their plans."""

from dataclasses import replace

import numpy as np

import onert_core as oc
from onert_core.inputs import random_inputs
from onert_core.plugin import registry
from onert_core.spec.nodes import make_node
from onert_cpu_llvm import building
from onert_cpu_llvm.target import host_target, runnable_names
from support import constant, model_bytes

SETS = runnable_names()


def tensor(kind, *shape, scale=0.05, zero_point=3):
    quantization = oc.Quantization.of(scale, zero_point * (kind != "qint16"))
    return oc.Value.of(kind, shape, quantization if kind.startswith("q") else None)


class Net:
    """Collects nodes. An operand that is no `Value` becomes an int32 constant."""

    def __init__(self):
        self.nodes = []
        self._rng = np.random.default_rng(0)

    def __call__(self, op, *operands, like=None, **options):
        """A new node's result, or all of them. `like` gives their kind and quantization."""
        inputs = [x if isinstance(x, oc.Value) else constant(x, "int32") for x in operands]
        result_type = ([like.kind], like.quantization) if like else ()
        node = make_node(registry.find_spec(op)(**options), inputs, *result_type)
        self.nodes.append(replace(node, index=len(self.nodes)))
        return node.outputs if len(node.outputs) > 1 else node.outputs[0]

    def known(self, value):
        """A constant like `value`."""
        return value.holding(random_inputs([value], len(self.nodes))[0])

    def conv(self, x, channels, size=1, stride=1, depthwise=False, **options):
        shape = (1, size, size, channels) if depthwise else (channels, size, size, x.shape[3])
        spread = 1 / size / (1 if depthwise else x.shape[3] ** 0.5)
        weights, bias = self._rng.uniform(-1, 1, shape), self._rng.uniform(-1, 1, channels)
        if x.quantization:
            unit = oc.Quantization.of(spread / 64)
            weights = oc.Value.of("qint8", shape, unit, weights * 127)
            unit = oc.Quantization.of(x.scale * unit.scale)
            bias = oc.Value.of("int32", bias.shape, unit, bias * 999)
        else:
            weights, bias = constant(weights * spread), constant(bias)
        options = {"padding": "SAME", "stride_h": stride, "stride_w": stride, **options}
        return self("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", x, weights, bias, **options)

    def model(self, *outputs):
        return model_bytes(self.nodes, outputs=outputs)

    def plan(self, threads=1):
        return building.plan_graph(oc.Graph.cut(self.nodes), host_target(), oc.Hints(threads))

    def routines(self):
        """The kind of routine of each call."""
        return [call.function.rpartition("_")[0] for call in self.plan().schedule.calls]


def assert_agrees(model, arrays=None, threads=1, reference="cpu_numpy"):
    """Integers must be equal, and floats close beside the largest of them."""
    runner = oc.Runner(model, backends=["cpu_llvm"], threads=threads)
    arrays = random_inputs(runner.inputs) if arrays is None else arrays
    wanted = oc.Runner(model, backends=[reference]).run(arrays)
    for ours, theirs in zip(runner.run(arrays), wanted, strict=True):
        if theirs.dtype.kind in "fc":
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-5 * np.abs(theirs).max())
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)
