"""A kernel: it takes one node, and prepares what it can before the data comes."""

import numpy as np

import onert_core as oc


def fully_connected(node: oc.Node) -> oc.Kernel:
    (x, weights, _), (out,) = node.inputs, node.outputs
    if weights.data is None:
        raise oc.Decline("the weights must be constant")
    if (weights.kind, out.kind) != ("qint8", "qint8"):
        raise oc.Decline(f"{weights.kind} weights with a {out.kind} result")
    if node.options.fused_activation_function not in ("NONE", "RELU"):
        raise oc.Decline(f"a fused {node.options.fused_activation_function}")

    packed = weights.data.T.astype(np.int32) - weights.zero_point
    multiplier = np.float32(x.scale * weights.scale / out.scale)
    lowest = out.zero_point if node.options.fused_activation_function == "RELU" else -128

    def run(codes, _weights, bias):
        total = (codes.reshape(-1, len(packed)).astype(np.int32) - x.zero_point) @ packed
        if bias is not None:
            total += bias
        # Not the reference's rounding, but a legal one. `diff` names it.
        steps = np.rint(total.astype(np.float32) * multiplier)
        return (steps + out.zero_point).clip(lowest, 127).astype(np.int8).reshape(out.shape)

    return run
