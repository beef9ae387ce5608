"""Where the cases of one cell come from: the op's spec, random graphs, or given models."""

from collections.abc import Callable, Sequence
from functools import partial

from onert_core.draw import Draw
from onert_core.draw.aim import Bounds
from onert_core.ir.graph import Node
from onert_core.numerics import STANDARD
from onert_core.plugin import registry
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.conformance.checker import Checker, RecordedCase
from onert_core.verify.conformance.like import Neighbours
from onert_core.verify.conformance.random_layers import draw_graph
from onert_core.verify.conformance.results import GRAPHS
from onert_core.verify.conformance.sampler import Candidate, Sampler
from onert_core.verify.op_cases import Case, draw_node, finish_case, fits


class CaseSource:
    """If `layers` are given, the cases are those layers and then their neighbours."""

    def __init__(self, checker: Checker, cell: Cell, seed: int, layers: Sequence[Case]) -> None:
        self._checker, self._cell = checker, cell
        self._draw_node: Callable[[Draw], Node] | None = None
        backend, declared = checker.backend, STANDARD
        if cell.op != GRAPHS:
            spec = registry.find_spec(cell.op)
            self._draw_node = partial(draw_node, spec, cell.dtype)
            declared = backend.declarations.for_op(spec, cell.dtype)
        # The other formats have float32's range.
        float_format = "float16" if declared.precision == "float16" else None
        winograd = declared.algorithm == "winograd"
        bounds = Bounds(backend.max_case_bytes, float_format=float_format, winograd=winograd)
        if layers:
            self._draw_node = Neighbours(layers, bounds).draw_node
        self.layers = [layer for layer in layers if fits(layer.node, bounds)]
        """The cases to run first, as they are."""
        self.sampler = Sampler(self._draw_node, f"{cell} {seed}", bounds, aimed=not layers)

    def draw(self, draw: Draw) -> RecordedCase:
        """Raises an `Error` if the reference gives no result, or if the case is too large."""
        if self._draw_node is None:
            return draw_graph(self._cell.dtype, draw, self._checker)
        return self.record(finish_case(self._draw_node(draw), draw))

    def finish(self, chosen: Candidate) -> RecordedCase:
        """As `draw`, for a case that the sampler has begun."""
        if chosen.error:
            raise chosen.error
        if chosen.node is None:
            return self.draw(chosen.draw)
        return self.record(finish_case(chosen.node, chosen.draw))

    def record(self, case: Case) -> RecordedCase:
        return self._checker.single(case.node, case.arrays)
