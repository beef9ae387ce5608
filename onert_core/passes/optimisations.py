"""The passes that run on each stage's graph."""

from collections.abc import Callable

from onert_core.ir.graph import Graph
from onert_core.passes.conversions import merge_conversions
from onert_core.passes.transposes import cancel_transposes

OPTIMISATIONS: tuple[Callable[[Graph], Graph], ...] = (merge_conversions, cancel_transposes)
"""Each takes a graph whose shapes are known, and keeps its inputs and the order of its outputs.

They change only ops that came from a composite's body. The user's own ops run as written.
"""
