"""A custom op: its spec, and a kernel added to a backend that another plugin owns."""

import numpy as np

import onert_core as oc
from onert_core.accuracy import Rounded
from onert_core.spec import require


class SoftCap(oc.Op):
    """cap * tanh(x / cap), which keeps logits between -cap and cap."""

    cap: float = 30.0  # read from the flexbuffer map in a model's custom options

    name = "SOFT_CAP"
    aliases = ("SoftCap",)
    signatures = ("f32 -> f32",)
    accuracy = Rounded(ulps=8, magnitude=1e-30)

    def infer(self, x):
        require(0 < self.cap < np.inf, f"cap is {self.cap}, but must be above 0 and finite")
        return [x.shape]

    @classmethod
    def example(cls, draw, x):
        return cls(cap=draw.choice((1.0, 30.0, 0.3))), [draw.tensor(x, draw.shape())]


def soft_cap(node):
    cap = node.options.cap
    # No cast to float32: the judge also runs cpu_numpy's kernel on float64, for the real value.
    return lambda x: cap * np.tanh(x / cap)


@oc.hookimpl
def register_ops(register):
    register(SoftCap)


@oc.hookimpl
def register_kernels(backend):
    if backend.name == "cpu_numpy":
        backend.kernel("SOFT_CAP")(soft_cap)
