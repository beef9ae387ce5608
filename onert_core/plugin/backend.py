"""The plugin API for backends: kernels, compilers and the hints that they get."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from onert_core.dtypes import Array
from onert_core.ir.graph import Graph, Node
from onert_core.numerics import Declaration, Declarations
from onert_core.util.errors import ConfigError, Decline, located
from onert_core.util.limits import MAX_LOOP_TURNS

Kernel: TypeAlias = Callable[..., Any]
"""Takes every input of one node, and returns an array or a tuple of them."""

Configure: TypeAlias = Callable[[Node], Kernel]
"""Takes a node whose shapes are known, and returns its kernel."""

Compiled: TypeAlias = Callable[..., Sequence[Array]]
"""Takes a graph's inputs, C-ordered and aligned, and returns new C-ordered arrays of its outputs.

It must not write into its inputs, except those of the graph's `state`. It is never called by two
threads at once.
"""

Timings: TypeAlias = Sequence[tuple[Sequence[Node], float]]
"""Groups of nodes, each with the seconds that it took."""

ANY_DTYPE = "*"

names_in_use: set[str] = set()
"""The names of all backends that this process has made, installed or not, in lower case."""

_C = TypeVar("_C", bound=Configure)


@dataclass(frozen=True)
class Hints:
    """How compiled code will be used."""

    threads: int = 1
    eager: bool = False
    """True for one op of an eager call. The same shapes may never be used again."""
    strict: bool = False
    """True if the results will be judged. Decline a node, and do not fall back to other kernels."""
    max_loop_turns: int = MAX_LOOP_TURNS
    """The most turns that all WHILE loops of one compiled call may make together."""
    resized: bool = False
    """True if an input is not of its declared shape. Further shapes are then likely to follow."""


class BasicCompiler(Protocol):
    """The three methods that every compiler must have."""

    def claims(self) -> Mapping[str, Collection[str]]:
        """The dtypes that it may accept, by op. `"*"` stands for any op or any dtype.

        `"*"` does not cover composites. Claim one by its name, or all by `STABLEHLO_COMPOSITE`.
        """

    def accept(self, node: Node, hints: Hints) -> None:
        """Raise `Decline` unless `compile` can take this node."""

    def compile(self, graph: Graph, hints: Hints) -> Compiled:
        """Prepare a graph of accepted nodes. Its outputs are distinct results of those nodes.

        Raise `Decline` to pass all of these nodes on to the next backend.
        """


class Compiler(BasicCompiler, Protocol):
    """The part of a backend that takes whole runs of neighbouring nodes.

    The methods below are optional abilities. To offer one, subclass `Compiler` and override it.
    Each returns None by default, which means that the compiler cannot do it.
    """

    def has_compiled(self, nodes: Sequence[Node], hints: Hints) -> bool | None:
        """Optional. Whether its cache holds this very run. If so, `accept` is not asked again."""
        return None

    def profile(self, compiled: Compiled, inputs: Sequence[Array]) -> Timings | None:
        """Optional. Run a result of `compile` once, and time each group of fused nodes."""
        return None

    def peak_macs_per_second(self, dtype: str) -> float | None:
        """Optional. How many multiply-adds of this node dtype one core can do in a second."""
        return None

    def direct_call(
        self,
        compiled: Compiled,
        state: dict[Any, Array],
        loads: Sequence[Any],
        stores: Sequence[Any],
    ) -> Callable[..., list[Array] | None] | None:
        """Optional. Wrap a result of `compile` in the steps that take a microsecond in Python.

        The function gets the caller's objects unchecked, and adds `state[key]` for each key in
        `loads`. It returns None unless all are plain arrays just as `compiled` takes them.
        Otherwise it runs, moves the last results to `state` under the keys in `stores`, and
        returns a list of the others.
        """
        return None

    def updates_in_place(self) -> bool | None:
        """Optional. True if `compile` takes graphs with `state`, as `carry` makes them.

        Each pair in `state` is an input and a node's result of the same shape. The compiled
        function writes that result into the input's array, and does not return it.
        """
        return None

    def takes_control_flow(self) -> bool | None:
        """Optional. True if `accept` and `compile` take WHILE, IF and STABLEHLO_CASE.

        Their bodies have fixed shapes and no state, and hold only nodes that it has accepted.
        """
        return None

    def compile_model(self, graph: Graph, hints: Hints) -> Compiled | None:
        """Optional. For `bench`: prepare a model's whole graph, with control flow and state.

        The function keeps the state between its calls. Raise `Decline` to be timed op by op.
        """
        return None

    def preview(self, nodes: Sequence[Node]) -> None:
        """Optional. See the nodes that `accept` will get, to ask a device about all at once."""
        return

    def build_id(self) -> str | None:
        """Optional. Identifies code outside the plugin, such as firmware, for campaigns."""
        return None


class Backend:
    """A named set of kernels for single nodes, a `compiler` for whole runs, or both.

    An `isolated` backend always runs in a worker process, so that it may crash or hang.
    """

    max_case_bytes: int | None = None
    """The most bytes that a node's operands and results may take together in a generated case."""

    def __init__(self, name: str, description: str = "", *, isolated: bool = False) -> None:
        self.name = name
        self.description = description
        self.isolated = isolated
        self.compiler: BasicCompiler | None = None
        self.declarations = Declarations()
        self._kernels: dict[str, dict[str, Configure]] = {}
        names_in_use.add(name.casefold())

    def kernel(self, *ops: str, dtypes: Iterable[str] | None = None) -> Callable[[_C], _C]:
        """Register a function that configures a node and returns the function that runs it.

        An op may be a composite's name, such as `odml.rms_norm`.
        Without `dtypes` it serves all of the ops' dtypes that have no kernel of their own.
        """
        names = [ANY_DTYPE]
        if dtypes:
            is_many = isinstance(dtypes, Iterable) and not isinstance(dtypes, str)
            names = list(dtypes) if is_many else [cast(str, dtypes)]
        for name in (*ops, *names):
            if not isinstance(name, str):
                raise ConfigError(
                    f"a kernel of {self.name} names its ops and dtypes as text, not as {name!r}. "
                    'Write @backend.kernel("ADD", "SUB", dtypes=["float32"]).'
                )

        def register(configure: _C) -> _C:
            for op in ops:
                self._kernels.setdefault(op, {}).update(dict.fromkeys(names, configure))
            return configure

        return register

    def declare(self, key: str, **keywords: Any) -> None:
        """Say how the backend computes the nodes that `key` picks, so that it is judged by that.

        A key is written as in `[select]`. The keywords are `precision`, `accumulate`, `algorithm`,
        `tile`, `rule`, `max_error`, `equals` and `alignment`. Raises `ConfigError` if one is
        misspelt, has no meaning for the key, or contradicts another.

        >>> npu = Backend("npu")
        >>> npu.declare("CONV_2D:float32", precision="float16")
        >>> npu.declare("*:qint8", rule="single, 16-bit multiplier")
        """
        with located(f"the declarations of {self.name}"):
            declaration = Declaration.parse(key, keywords, other_ops=self._kernels)
            self.declarations = self.declarations.adding([declaration])

    @property
    def kernels(self) -> Mapping[str, Mapping[str, Configure]]:
        """What `kernel` has registered, by op and dtype."""
        return self._kernels

    @property
    def abilities(self) -> Compiler | None:
        """The compiler, if it subclasses `Compiler` and so has the optional methods."""
        return cast(Compiler, self.compiler) if Compiler in type(self.compiler).__mro__ else None

    @property
    def takes_control_flow(self) -> bool:
        return bool(self.abilities and self.abilities.takes_control_flow())

    def kernel_of(self, node: Node) -> Configure | None:
        """The registered kernel for this node, if there is one."""
        for op in node.op_names if self._kernels else ():
            if configure := self.find_kernel(op, node.dtype):
                return configure
        return None

    def find_kernel(self, op: str, dtype: str) -> Configure | None:
        by_dtype = self._kernels.get(op, {})
        return by_dtype.get(dtype) or by_dtype.get(ANY_DTYPE)

    def claims(self, op: str, dtype: str) -> bool:
        """Whether the backend takes at least some nodes of this op and dtype."""
        dtypes = self._claimed_dtypes(op)
        return dtype in dtypes or ANY_DTYPE in dtypes

    def claims_whole(self, node: Node) -> bool:
        """Whether it claims this composite, by its own name or as `STABLEHLO_COMPOSITE`."""
        compiled = self.compiler.claims() if self.compiler else {}
        dtypes = {dtype for op in node.op_names for dtype in compiled.get(op, ())}
        return node.dtype in dtypes or ANY_DTYPE in dtypes or self.kernel_of(node) is not None

    def check_claim(self, op: str, dtype: str) -> None:
        """Raise `Decline` unless it claims this op and dtype. The reason lists its other dtypes."""
        if not self.claims(op, dtype):
            others = ", ".join(sorted(self._claimed_dtypes(op)))
            raise Decline(f"no {dtype} kernel, only {others}" if others else f"no {op} kernel")

    def accept(self, node: Node, hints: Hints) -> Kernel | None:
        """The node's kernel, or None if the compiler takes the node. Raises `Decline`."""
        if node.is_composite:
            if not self.claims_whole(node):
                raise Decline(f"no {node.op} kernel for {node.dtype}")
        elif not (node.options.run_by_core and self.takes_control_flow):
            self.check_claim(node.op, node.dtype)
        if configure := self.kernel_of(node):
            return configure(node)
        assert self.compiler is not None
        self.compiler.accept(node, hints)
        return None

    def _claimed_dtypes(self, op: str) -> set[str]:
        compiled = self.compiler.claims() if self.compiler else {}
        return {*self._kernels.get(op, ()), *compiled.get(op, compiled.get("*", ()))}

    def __repr__(self) -> str:
        return f"Backend({self.name!r})"
