"""The contract that follows for a node from what its backend declares."""

from onert_core.accuracy import Contract
from onert_core.ir.graph import Node
from onert_core.judge.precision import Narrowed
from onert_core.judge.rule_results import FollowsRule
from onert_core.judge.widened import WithinError
from onert_core.judge.winograd import Winograd, has_tiles
from onert_core.numerics import Arithmetic

_LARGEST_TILE = 4


def declared_contract(node: Node, arithmetic: Arithmetic) -> Contract:
    """The contract of an op, but not of a composite. Its probe must have the same `arithmetic`."""
    contract = node.options.contract(node)
    if arithmetic.rule is not None:
        return FollowsRule(contract, arithmetic.rule)
    if arithmetic.algorithm == "winograd" and has_tiles(node):
        contract = Winograd(contract, arithmetic.tile or _LARGEST_TILE)
    if arithmetic.max_error is not None:
        contract = WithinError(contract, arithmetic.max_error)
    return Narrowed(contract, arithmetic) if arithmetic.is_narrow else contract
