"""Run on-device inference ops and models on any mix of backends, and cross-check them."""

from typing import TYPE_CHECKING

from onert_core import ops
from onert_core.config.check import Check
from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node, Value
from onert_core.ir.quantization import Quantization
from onert_core.ir.tensor import Tensor
from onert_core.litert_api.compatibility import OpResolverType, load_delegate
from onert_core.litert_api.interpreter import Interpreter, InterpreterWithCustomOps
from onert_core.litert_api.signature_runner import SignatureRunner
from onert_core.numerics.rules import rounding_rule
from onert_core.plugin.backend import Backend, Compiled, Compiler, Hints, Kernel
from onert_core.plugin.declining import decline_on_error
from onert_core.plugin.hooks import hookimpl
from onert_core.runtime.kernels import kernel_for
from onert_core.runtime.placement import Placement
from onert_core.runtime.runner import Runner
from onert_core.runtime.scope import use
from onert_core.spec.op import Op
from onert_core.util.errors import (
    BackendError,
    ConfigError,
    Decline,
    Error,
    InputError,
    Mismatch,
    ModelError,
    Unsupported,
)
from onert_core.util.locks import import_lock

if TYPE_CHECKING:
    from onert_core.runtime.emulation import emulate
    from onert_core.targets.backend import c_backend
    from onert_core.verify.compare.api import compare
    from onert_core.verify.conformance.suite import conform
    from onert_core.verify.diff.api import diff

    __version__: str

__all__ = [
    "Array",
    "Backend",
    "BackendError",
    "Check",
    "Compiled",
    "Compiler",
    "ConfigError",
    "Decline",
    "Error",
    "Graph",
    "Hints",
    "InputError",
    "Interpreter",
    "InterpreterWithCustomOps",
    "Kernel",
    "Mismatch",
    "ModelError",
    "Node",
    "Op",
    "OpResolverType",
    "Placement",
    "Quantization",
    "Runner",
    "SignatureRunner",
    "Tensor",
    "Unsupported",
    "Value",
    "c_backend",
    "compare",
    "conform",
    "decline_on_error",
    "diff",
    "emulate",
    "hookimpl",
    "import_lock",
    "kernel_for",
    "load_delegate",
    "ops",
    "rounding_rule",
    "use",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Most programs never compare backends, so they don't pay for importing the means."""
        if name == "diff":
            from onert_core.verify.diff.api import diff

            return diff
        if name == "compare":
            from onert_core.verify.compare.api import compare

            return compare
        if name == "conform":
            from onert_core.verify.conformance.suite import conform

            return conform
        if name == "emulate":
            from onert_core.runtime.emulation import emulate

            return emulate
        if name == "c_backend":
            from onert_core.targets.backend import c_backend

            return c_backend
        if name == "__version__":
            from importlib.metadata import version

            return version("onert-core")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
