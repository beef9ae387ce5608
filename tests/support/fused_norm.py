"""A plugin with a right and a wrong fused kernel for `odml.rms_norm`."""

import numpy as np

import onert_core as oc


def make(name, degrees_of_freedom):
    backend = oc.Backend(name)
    backend.kernel("NEG", "MUL", "MEAN", "ADD", "RSQRT")(oc.kernel_for)

    @backend.kernel("odml.rms_norm")
    def configure(node):
        epsilon = node.options.attributes["epsilon"]
        count = node.inputs[0].shape[-1] - degrees_of_freedom
        return lambda x, gain: x * gain / np.sqrt((x * x).sum(-1, keepdims=True) / count + epsilon)

    return backend


@oc.hookimpl
def register_backends(register):
    register(make("right_norm", 0))
    register(make("wrong_norm", 1))
