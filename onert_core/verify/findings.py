"""What a diff found, as plain data that can be pickled or written as JSON."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from onert_core.ir.graph import Graph
from onert_core.judge.fault import Fault
from onert_core.judge.verdict import Verdict, worst
from onert_core.plugin.definition import DEFINITION
from onert_core.util import versions
from onert_core.util.exit_status import Exit
from onert_core.util.names import name_tail


@dataclass
class OpFinding:
    """One op of one backend, over all its calls. Details are those of the worst call."""

    index: int
    subgraph: int
    op: str
    dtype: str
    name: str
    """The name of its first result."""
    quantized: bool
    node_name: str = ""
    """The node's own name, in a format whose nodes have names."""
    origin: str = ""
    """For an op in a composite's body, that composite, as in `op 3 (odml.rms_norm "y")`."""
    origin_key: tuple[int, ...] = ()
    """The subgraph and index of that composite, and then of each composite around it."""
    verdict: Verdict = Verdict.DECLINED
    summary: str = ""
    rule: str | None = None
    """For `rounding` on a quantized op, the rule that reproduces the backend, if any does."""
    calls: int = 0
    """How many results were judged."""
    isolated: float | None = None
    """The largest error on the reference's inputs, as a share of the result's range."""
    accumulated: float | None = None
    """The same when the backend is fed its own earlier results."""
    fault: Fault | None = None
    repro: str | None = None
    symptom: str = ""
    """If the backend raised an error, that error's symptom. Campaigns group failures by it."""

    @property
    def key(self) -> tuple[int, ...]:
        """The `Node.key` of its op."""
        return (self.subgraph, self.index, *self.origin_key)

    @property
    def source(self) -> str:
        """What follows the op in a message: its node's name, and the composite that it lies in."""
        name = f' "{name_tail(self.node_name)}"' if self.node_name else ""
        return name + (f" in {self.origin}" if self.origin else "")

    @property
    def label(self) -> str:
        """`12`, or `1:12` in subgraph 1, or `3/1:12` if that is the body of the composite 3."""
        places = reversed(list(zip(self.key[::2], self.key[1::2], strict=True)))
        return "/".join(f"{part}:{index}" if part else str(index) for part, index in places)


@dataclass
class RunFinding:
    """Neighbouring ops that the backend ran as a whole. For a failure, the shortest such run."""

    subgraph: int
    ops: list[int]
    verdict: Verdict
    summary: str
    symptom: str = ""
    repro: str | None = None

    @classmethod
    def of(cls, graph: Graph, verdict: Verdict, summary: str, symptom: str = "") -> "RunFinding":
        """An op of a composite's body counts as that composite."""
        ops = list(dict.fromkeys(node.key[-1] for node in graph.nodes))
        return cls(graph.nodes[0].key[-2], ops, verdict, summary, symptom)

    @property
    def label(self) -> str:
        place = f"subgraph {self.subgraph}, " if self.subgraph else ""
        return f"{place}ops {self.ops[0]} to {self.ops[-1]}"


@dataclass
class OutputDrift:
    """How far one output of the model moves when the backend runs all that it can."""

    name: str
    unit: str
    """`steps` for quantized codes, or empty for the output's own unit."""
    largest: float = 0.0
    """The largest finite distance."""
    differing: int = 0
    size: int = 0
    top_class_changes: list[dict[str, int]] = field(default_factory=list)
    """The `sample`, with the `reference` class and the class that the backend `got`."""
    classifies: bool = False
    """Whether it looks like a vector of scores, and so has a top class."""
    unmeasured: int = 0
    """How many differing values have no finite distance: a NaN, an infinity or another shape."""


@dataclass
class BackendFindings:
    ops: list[OpFinding] = field(default_factory=list)
    """In the order in which they first ran."""
    runs: list[RunFinding] = field(default_factory=list)
    outputs: list[OutputDrift] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    undecided: bool = False
    """Whether a dump has a result that differs, and that could not be judged. It cannot pass."""
    declared: list[str] = field(default_factory=list)
    """Each declaration that it was judged by, as a line of a `[numerics]` table."""
    advice: list[str] = field(default_factory=list)
    """Lines that suggest declarations which would explain its wrong results."""
    goldens: list[str] = field(default_factory=list)
    """The backends that it must equal."""
    golden_faults: list[str] = field(default_factory=list)
    """Where one of those breaks an op's contract. That fails nothing."""

    @property
    def on_declarations(self) -> list[str]:
        return [*(f"Declared: {line}" for line in self.declared), *self.golden_faults, *self.advice]

    @property
    def verdict(self) -> Verdict:
        verdict = worst([*(op.verdict for op in self.ops), *(run.verdict for run in self.runs)])
        return Verdict.DECLINED if self.undecided and not verdict.failed else verdict

    @property
    def first_wrong(self) -> int | None:
        """The index of the first op that is wrong, or that ends a wrong run."""
        ends = [(run.subgraph, run.ops[-1]) for run in self.runs if run.verdict is Verdict.WRONG]
        wrong = [
            op.key[-1] for op in self.ops if op.verdict is Verdict.WRONG or op.key[-2:] in ends
        ]
        return next(iter([*wrong, *(index for _, index in ends)]), None)

    @property
    def counts(self) -> dict[Verdict, int]:
        """How many ops have each verdict, the most severe first."""
        counted = Counter(op.verdict for op in self.ops)
        return {verdict: counted[verdict] for verdict in reversed(Verdict) if counted[verdict]}

    @property
    def rules(self) -> Counter[str | None]:
        """How many of the quantized ops that round differently follow each rule, or none."""
        rounding = (op for op in self.ops if op.quantized and op.verdict is Verdict.ROUNDING)
        return Counter(op.rule for op in rounding)

    def to_json(self) -> dict[str, Any]:
        head = {"verdict": self.verdict, "first_wrong": self.first_wrong, "counts": self.counts}
        return head | asdict(self)


@dataclass
class DiffReport:
    model: str
    reference: str
    samples: int
    backends: dict[str, BackendFindings]
    reference_faults: list[OpFinding] = field(default_factory=list)
    """The ops on which the reference itself breaks the contract."""
    notes: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> Exit:
        """A failure of the reference counts too."""
        verdict = worst(findings.verdict for findings in self.backends.values())
        if verdict.failed or self._reference_fails():
            return Exit.FAILED
        undecided = any(findings.undecided for findings in self.backends.values())
        return Exit.NOTHING_COMPARED if verdict is Verdict.DECLINED or undecided else Exit.FINE

    def _reference_fails(self) -> bool:
        """Whether the reference's faults fail the diff. `cpu_numpy`'s do if a backend differs."""
        if all(self.reference in found.goldens for found in self.backends.values()):
            return False  # To equal it is all that is asked.
        if self.reference != DEFINITION or DEFINITION in self.backends:
            return bool(self.reference_faults)
        faulty = {op.label for op in self.reference_faults}
        ops = (op for found in self.backends.values() for op in found.ops if op.label in faulty)
        return any(op.verdict.severity > Verdict.IDENTICAL.severity for op in ops)

    @property
    def passed(self) -> bool:
        return self.exit_status is Exit.FINE

    @property
    def summary(self) -> str:
        """A line for each backend, and for each failure."""
        lines = []
        for name, findings in self.backends.items():
            counts = ", ".join(f"{n} {verdict}" for verdict, n in findings.counts.items())
            lines.append(f"{name}: {findings.verdict} ({counts or 'no ops'})")
            failed = [op for op in findings.ops if op.verdict.failed]
            lines += [f"  op {op.label} ({op.op}{op.source}): {op.summary}" for op in failed]
            lines += [f"  {r.label}: {r.summary}" for r in findings.runs if r.verdict.failed]
            lines += [f"  {line}" for line in findings.on_declarations]
        for op in self.reference_faults:
            lines.append(
                f"the reference is wrong on op {op.label} ({op.op}{op.source}): {op.summary}"
            )
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        """The contents of the file that `--json` writes."""
        return {
            "format": versions.REPORT,
            "model": self.model,
            "reference": self.reference,
            "samples": self.samples,
            "backends": {name: findings.to_json() for name, findings in self.backends.items()},
            "reference_faults": list(map(asdict, self.reference_faults)),
            "notes": self.notes,
        }
