"""Judge one call of one node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onert_core.accuracy import Allowed, Contract
from onert_core.dtypes import Array, is_float, kind_of, read_only
from onert_core.ir.graph import Node
from onert_core.judge.blocks import allowed_in_blocks
from onert_core.judge.compare import Comparison, compare, identical, is_denormal
from onert_core.judge.composite import BodyContract
from onert_core.judge.real import RealProbe, run_definition
from onert_core.judge.verdict import Verdict
from onert_core.plugin.definition import DEFINITION
from onert_core.util.errors import Error, Unsupported
from onert_core.util.wording import printable


@dataclass(frozen=True, eq=False)
class Judgement:
    verdict: Verdict
    comparisons: Sequence[Comparison] = ()
    """One for each result, unless they are identical or were judged as a whole."""
    remark: str = ""
    """What was found, if the verdict is on the results as a whole."""

    @property
    def summary(self) -> str:
        """One line on what differs."""
        if self.remark or not self.comparisons:
            return self.remark or "identical to the reference"
        position = self.worst_result
        found = self.comparisons[position]
        place = f"output {position}: " if len(self.comparisons) > 1 else ""
        if self.verdict is Verdict.WRONG:
            return place + _describe_wrong(found)
        if self.verdict is Verdict.UNSPECIFIED:
            return f"{place}{_share(found.outside)} differ where the op's definition is open"
        return f"{place}{_share(found.differs)} differ, within the op's accuracy contract"

    @property
    def worst_result(self) -> int:
        """The position of the result that decided the verdict."""
        findings = [(c.wrong.any(), c.outside.any(), c.differs.any()) for c in self.comparisons]
        return findings.index(max(findings))


class Judge:
    """Judges several backends' results of one call, and computes the allowed values only once."""

    def __init__(self, node: Node, inputs: Sequence[Any], reference: Sequence[Array]) -> None:
        self.probe = RealProbe(node, inputs, [np.asarray(array) for array in reference])
        self._allowed: Sequence[Allowed] | None = None

    def __call__(self, results: Sequence[Array]) -> Judgement:
        results, reference = [np.asarray(array) for array in results], self.probe.reference
        if problem := malformed(results, reference):
            return Judgement(Verdict.WRONG, remark=problem)
        with np.errstate(all="ignore"):
            if not self.probe.node.options.random and all(map(identical, results, reference)):
                return Judgement(Verdict.IDENTICAL)
            return self._judge(results, trusted=True)

    def audit(self) -> Judgement:
        """Judge the reference's own results by the contract."""
        with np.errstate(all="ignore"):
            return self._judge(self.probe.reference, trusted=False)

    @property
    def _contract(self) -> Contract:
        node = self.probe.node
        return BodyContract() if node.is_composite else node.options.contract(node)

    @property
    def allowed(self) -> Sequence[Allowed]:
        """The legal values of each result."""
        # On Python 3.11, `cached_property` takes a global lock, which can hang a forked child.
        if self._allowed is None:
            with np.errstate(all="ignore"):
                self._allowed = self._find_allowed()
        return self._allowed

    def _find_allowed(self) -> Sequence[Allowed]:
        # A declared rule may depend on an element's position, so it needs the whole result.
        if not self.probe.arithmetic.is_standard:
            return self._contract.allowed(self.probe)
        return allowed_in_blocks(self._contract, self.probe)

    def _judge(self, results: Sequence[Array], trusted: bool) -> Judgement:
        node = self.probe.node
        objection = self._contract.objection(self.probe, results)
        if objection:
            return Judgement(Verdict.WRONG, remark=objection)
        rows = zip(node.outputs, results, self.probe.reference, self.allowed, strict=True)
        comparisons = [compare(*row, trusted=trusted) for row in rows]
        if any(found.wrong.any() for found in comparisons):
            comparisons = self._allow_flushed_inputs(comparisons)
        elif node.options.random:
            return Judgement(Verdict.UNSPECIFIED, remark="random, with a legal distribution")
        return Judgement(_verdict(comparisons), comparisons)

    def _allow_flushed_inputs(self, comparisons: list[Comparison]) -> list[Comparison]:
        """Allow what a processor that reads some or all denormals as zero would give."""
        flushed = _flushed_probe(self.probe)
        if flushed is None:
            return comparisons
        relaxed = []
        others = zip(flushed.reference, self._contract.allowed(flushed), strict=True)
        for found, (reference, allowed) in zip(comparisons, others, strict=True):
            other = compare(found.value, found.got, reference, allowed)
            legal = ~other.wrong
            if is_float(found.got.dtype):
                low, high = np.minimum(found.low, other.low), np.maximum(found.high, other.high)
                # A maximum of two denormals that are read as equal may return either.
                vanishes = is_denormal(found.got) & (reference == 0)
                legal = legal | vanishes | ((low <= found.got) & (found.got <= high))
            relaxed.append(found.allowing(legal))
        return relaxed


def judge(
    node: Node, inputs: Sequence[Any], reference: Sequence[Array], results: Sequence[Array]
) -> Judgement:
    """Judge `results` of a specialised node, given one array per input (None if omitted)."""
    return Judge(node, inputs, reference)(results)


def audit_reference(
    node: Node, inputs: Sequence[Any], reference: Sequence[Array], backend: str
) -> tuple[Judgement, Judge]:
    """Judge the results of the reference `backend`, and return the judge for the others.

    An exact op has no bounds to check. So any reference other than `cpu_numpy` is compared with
    `cpu_numpy`, whose results replace those that are wrong.
    """
    own = Judge(node, inputs, reference)
    if backend == DEFINITION:
        return own.audit(), own
    try:
        defining = Judge(node, inputs, run_definition(node, inputs))
    except Unsupported:  # a custom op that only this backend has
        return own.audit(), own
    judgement = defining(reference)
    return judgement, own if judgement.verdict is not Verdict.WRONG else defining


def show(number: Any) -> str:
    """Format an element for a message: whole numbers without a point, and floats in full."""
    if isinstance(number, bytes):
        return printable(repr(number[:40]))
    return str(number).removesuffix(".0")


def _verdict(comparisons: Sequence[Comparison]) -> Verdict:
    if any(found.wrong.any() for found in comparisons):
        return Verdict.WRONG
    if any(found.outside.any() for found in comparisons):
        return Verdict.UNSPECIFIED
    differs = any(found.differs.any() for found in comparisons)
    return Verdict.ROUNDING if differs else Verdict.IDENTICAL


def malformed(results: Sequence[Array], reference: Sequence[Array]) -> str | None:
    """How the results differ from the reference's in their number, dtypes or shapes."""
    got, wanted = (
        ", ".join(f"{kind_of(array.dtype)}{list(array.shape)}" for array in arrays)
        for arrays in (results, reference)
    )
    return None if got == wanted else f"it returned {got or 'nothing'} in place of {wanted}"


def _flushed_probe(probe: RealProbe) -> RealProbe | None:
    """The same call with zero for each denormal input, or None if it has none."""
    inputs, values = list(probe.inputs), list(probe.node.inputs)
    for position, array in enumerate(probe.inputs):
        if array is not None and is_float(array.dtype) and (denormal := is_denormal(array)).any():
            inputs[position] = read_only(np.where(denormal, array * 0, array).astype(array.dtype))
            if values[position].data is not None:
                values[position] = values[position].holding(inputs[position])
    if all(new is old for new, old in zip(inputs, probe.inputs, strict=True)):
        return None
    node = replace(probe.node, inputs=tuple(values))
    try:
        reference = run_definition(node, inputs)
    except Error:  # the op has no definition here, or none for zeros
        return None
    if malformed(reference, probe.reference):
        return None
    return RealProbe(node, inputs, reference, probe.arithmetic)


def _share(mask: Array) -> str:
    return f"{np.count_nonzero(mask):,} of {mask.size:,} values"


def _describe_wrong(found: Comparison) -> str:
    at = np.unravel_index(np.argmax(found.wrong), found.wrong.shape)
    low, high = show(found.low[at]), show(found.high[at])
    allowed = low if low == high else f"{low} to {high}"
    return (
        f"{_share(found.wrong)} are wrong; at {list(map(int, at))} it gave "
        f"{show(found.got[at])}, where {allowed} is right"
    )
