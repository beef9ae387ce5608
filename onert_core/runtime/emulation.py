"""Run on the host what a backend's declarations describe."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from onert_core import config
from onert_core.accuracy import around, before_activation
from onert_core.dtypes import Array
from onert_core.ir.graph import Node
from onert_core.judge.contracts import declared_contract
from onert_core.judge.precision import converted
from onert_core.judge.real import RealProbe
from onert_core.numerics import Arithmetic, Declarations
from onert_core.numerics.rules import SHORT_SUM
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Kernel
from onert_core.plugin.definition import DEFINITION
from onert_core.runtime.backends import resolve
from onert_core.runtime.declared import with_declarations
from onert_core.runtime.kernels import kernel_for
from onert_core.util.errors import ConfigError

_SUMMED_TERM_BY_TERM = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
_RULES_WITH_EVEN_BOUNDS = ("float32, ties to even", SHORT_SUM)
"""XNNPACK, whose rules these are, also rounds the bounds of an activation with ties to even."""


def emulate(backend: str | Backend, into: Backend | None = None) -> Backend:
    """A backend that runs `cpu_numpy` with the formats and rules that `backend` declares.

    `backend` needs no kernels of its own. `algorithm` and `max_error` are not emulated, since they
    state a bound and no result. The kernels are added to `into`, or else to a new backend.

    >>> import numpy as np, onert_core as oc
    >>> npu = oc.Backend("npu")
    >>> npu.declare("*", precision="bfloat16")
    >>> with oc.use([oc.emulate(npu)]):
    ...     np.asarray(oc.ops.add(np.float32([256]), np.float32([1]))).tolist()
    [256.0]
    """
    original = with_declarations(resolve(backend), config.resolve())
    if not original.declarations:
        raise ConfigError(
            f"{original.name} declares nothing, so there is nothing to emulate. "
            f"Call its `declare`, or add [numerics.{original.name}] to the config file."
        )
    emulation = into or Backend(registry.EMULATION + original.name)
    emulation.declarations = original.declarations
    for op, by_dtype in resolve(DEFINITION).kernels.items():
        emulation.kernel(op, dtypes=by_dtype)(partial(_configure, original.declarations))
    return emulation


def _configure(declarations: Declarations, node: Node) -> Kernel:
    arithmetic = declarations.for_node(node)
    if arithmetic.equals is not None:
        return kernel_for(node, arithmetic.equals)
    if arithmetic.rule is not None and node.outputs[0].quantization:
        return _by_rule(node, arithmetic)
    return _in_formats(node, arithmetic) if arithmetic.is_narrow else kernel_for(node)


def _by_rule(node: Node, arithmetic: Arithmetic) -> Kernel:
    reference, contract = kernel_for(node), declared_contract(node, arithmetic)

    def run(*inputs: Any) -> Any:
        usual = reference(*inputs)
        if isinstance(usual, tuple):  # A rule is for ops with one result.
            return usual
        (allowed,) = contract.allowed(RealProbe(node, inputs, [usual]))
        assert allowed.low is not None and allowed.high is not None
        # Two codes are legal only where an activation's bound lies on a tie.
        codes = np.clip(usual, allowed.low, allowed.high)
        if arithmetic.rule in _RULES_WITH_EVEN_BOUNDS:
            codes = np.rint(np.add(allowed.low, allowed.high) / 2)
        if allowed.unspecified is not None:
            codes = np.where(allowed.unspecified, usual, codes)
        return np.asarray(codes, usual.dtype)

    return run


def _in_formats(node: Node, arithmetic: Arithmetic) -> Kernel:
    narrow = partial(converted, convert=arithmetic.working.nearest)
    values = (v.holding(narrow(v.data)) if v and v.data is not None else v for v in node.inputs)
    node = replace(node, inputs=tuple(values))
    compute = kernel_for(node)
    sums_narrowly = arithmetic.accumulate != "float32" and node.dtype == "float32"
    if sums_narrowly and node.op in _SUMMED_TERM_BY_TERM:
        compute = partial(_summed_in_order, node, arithmetic)

    def run(*inputs: Any) -> Any:
        pairs = zip(node.inputs, inputs, strict=True)
        results = compute(*(v.data if v and v.data is not None else narrow(x) for v, x in pairs))
        if isinstance(results, tuple | list):
            return tuple(narrow(np.asarray(result)) for result in results)
        return narrow(np.asarray(results))

    return run


def _summed_in_order(node: Node, arithmetic: Arithmetic, *inputs: Any) -> Array:
    """Add the products in the order of the weights, then the bias, and round after each."""
    probe, (out,) = RealProbe(node, inputs), node.outputs
    x, weights, bias = probe.real_inputs
    total = np.zeros(out.shape)
    for operands in _single_terms(node.op, x, weights):
        (term,) = before_activation(probe, [*operands, None])
        total = arithmetic.accumulator.nearest(total + term)
    if bias is not None:
        total = arithmetic.accumulator.nearest(total + bias.ravel())
    return np.asarray(around(node, out, total, 0).high)


def _single_terms(op: str, x: Array, weights: Array) -> Iterator[Sequence[Array]]:
    """Operands on which the op gives one product of each of its sums."""
    depth = weights.shape[-1]
    if op == "FULLY_CONNECTED":
        yield from ((x.reshape(-1, depth)[:, [k]], weights[:, [k]]) for k in range(depth))
        return
    for row, column in np.ndindex(weights.shape[1:3]):
        tap = np.zeros_like(weights)
        tap[:, row, column] = weights[:, row, column]
        if op == "DEPTHWISE_CONV_2D":
            yield x, tap
        else:
            yield from ((x[..., k::depth], tap[..., [k]]) for k in range(depth))
