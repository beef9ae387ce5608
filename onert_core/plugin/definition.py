"""The kernels that define the ops: those of `cpu_numpy`, as no other plugin has changed them."""

from onert_core.ir.graph import Node
from onert_core.plugin import registry
from onert_core.plugin.backend import Backend, Configure
from onert_core.specs import builtin_specs
from onert_core.util.errors import Decline

DEFINITION = "cpu_numpy"
"""The backend whose kernels define the ops."""

_definitions: dict[Backend, Backend] = {}


class _Definition(Backend):
    """Another plugin may add a kernel that `cpu_numpy` lacks, but may not replace one."""

    def __init__(self, installed: Backend, own: Backend) -> None:
        super().__init__(DEFINITION)
        self._kernels, self._own = installed._kernels, own

    def find_kernel(self, op: str, dtype: str) -> Configure | None:
        return self._own.find_kernel(op, dtype) or super().find_kernel(op, dtype)

    def kernel_of(self, node: Node) -> Configure | None:
        return None if node.is_composite else super().kernel_of(node)  # its body defines it


def definition() -> Backend:
    """The backend that every reference is held to."""
    installed = registry.get_backend(DEFINITION)
    if installed not in _definitions:
        _definitions[installed] = _Definition(installed, registry.current().unchanged[installed])
    return _definitions[installed]


def is_defining(node: Node) -> bool:
    """Whether `cpu_numpy` runs this node by the defining kernel, and not by another plugin's."""
    kernel = registry.get_backend(DEFINITION).kernel_of(node)
    return kernel is not None and kernel is definition().kernel_of(node)


def require_independent(backend: Backend, node: Node) -> None:
    """Raise `Decline` if the backend's kernel for a custom op is the one that defines that op."""
    if backend.name == DEFINITION or node.is_composite or node.op in builtin_specs():
        return
    if (kernel := backend.kernel_of(node)) and kernel is definition().kernel_of(node):
        raise Decline(f"its kernel is also {DEFINITION}'s, so there is nothing to compare it with")
