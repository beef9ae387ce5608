"""Read and validate a `.tflite` or `.circle` flatbuffer."""

from collections import Counter

from onert_core.dtypes import Array
from onert_core.formats.identify import not_a_model
from onert_core.formats.tflite import fields, metadata, schema
from onert_core.formats.tflite.options import OptionsReader
from onert_core.formats.tflite.subgraph import GraphReader
from onert_core.formats.tflite.table import DAMAGE, Table
from onert_core.formats.tflite.tensors import Constants
from onert_core.ir.graph import Entry, Graph, Model, Value
from onert_core.plugin import registry
from onert_core.spec.op import require
from onert_core.util import limits
from onert_core.util.errors import ModelError, Unsupported, located
from onert_core.util.wording import printable


def read_flatbuffer(content: Array, source: str) -> Model:
    """Read a model from the bytes of its file. The model's constants are views of `content`."""
    head = content[:256].tobytes()
    if (dialect := schema.find_dialect(head)) is None:
        raise not_a_model(head, [known.name for known in schema.DIALECTS])
    try:
        return _ModelReader(content, dialect).read(source)
    except DAMAGE as error:
        raise ModelError(
            f"the file is cut off or damaged: its tables point outside its {content.size:,} "
            "bytes. Copy or download it again."
        ) from error


class _ModelReader:
    def __init__(self, content: Array, dialect: schema.Dialect) -> None:
        self.content = content
        self.dialect = dialect
        self.root = root = Table.root(content)
        self.constants = Constants(content, root.tables(fields.Model.BUFFERS))
        self.options = OptionsReader(dialect)
        self.codes = [self._op_code(code) for code in root.tables(fields.Model.OPERATOR_CODES)]
        self._subgraphs = list(root.tables(fields.Model.SUBGRAPHS))
        self._graphs: dict[int, Graph] = {}
        self._tensors: dict[int, tuple[Value, ...]] = {}
        self._depths: dict[Graph, int] = {}
        self._open: list[int] = []

    def read(self, source: str) -> Model:
        require(self._subgraphs, "it has no subgraph, so there is nothing to run")
        self._refuse_missing_ops()
        main = self.graph(0)
        signatures = dict(map(self._signature, self.root.tables(fields.Model.SIGNATURE_DEFS)))
        tensors = tuple(self._tensors.get(i, ()) for i in range(len(self._subgraphs)))
        described = metadata.input_metadata(self.content, main.inputs)
        return Model(
            main, signatures, source, tensors, content=self.content, input_metadata=described
        )

    def graph(self, index: int) -> Graph:
        count = len(self._subgraphs)
        require(0 <= index < count, f"it names subgraph {index}, but the file has {count}")
        require(index not in self._open, f"subgraph {index} calls itself; recursion cannot be run")
        too_deep = f"subgraphs nest deeper than the limit of {limits.MAX_NESTING}"
        require(len(self._open) <= limits.MAX_NESTING, too_deep)
        if index not in self._graphs:
            self._open.append(index)
            reader = GraphReader(self, self._subgraphs[index], index)
            graph = self._graphs[index] = reader.read()
            self._tensors[index] = tuple(reader.tensors)
            self._open.pop()
            below = (self._depths[body] + 1 for node in graph.nodes for body in node.bodies)
            self._depths[graph] = max(below, default=0)
            require(self._depths[graph] <= limits.MAX_NESTING, too_deep)
        return self._graphs[index]

    def _op_code(self, code: Table) -> tuple[str, bool, int | None]:
        """Return an op's name, whether it is custom, and its version."""
        name = schema.builtin_name(code)
        custom = name == "CUSTOM"
        version = code.number(fields.OperatorCode.VERSION, "i", default=1)
        return code.text(fields.OperatorCode.CUSTOM_CODE) if custom else name, custom, version

    def _refuse_missing_ops(self) -> None:
        missing = {i for i, (name, _, _) in enumerate(self.codes) if not registry.has_spec(name)}
        if not missing:
            return
        ops = (op for graph in self._subgraphs for op in graph.tables(fields.SubGraph.OPERATORS))
        used = (op.number(fields.Operator.OPCODE_INDEX, "I") for op in ops)
        counts = Counter(printable(self.codes[index][0]) for index in used if index in missing)
        if not counts:
            return
        listed = ", ".join(f"{name} ({count}x)" for name, count in counts.items())
        advice = "A plugin can add an op with the register_ops hook: see docs/custom-ops.md."
        if any(name.startswith("Flex") for name in counts):
            advice += " Flex ops are TensorFlow's: converting without SELECT_TF_OPS avoids them."
        if any(name.startswith("builtin code") for name in counts):
            advice += " An unknown builtin code means a newer converter, or a damaged file."
        raise Unsupported(f"it needs ops that no installed plugin declares: {listed}. {advice}")

    def _signature(self, signature: Table) -> tuple[str, Entry]:
        key = signature.text(fields.SignatureDef.SIGNATURE_KEY)
        with located(f'signature "{printable(key)}"'):
            graph = self.graph(signature.number(fields.SignatureDef.SUBGRAPH_INDEX, "I"))

            def named(field: int, values: tuple[Value, ...], side: str) -> dict[str, Value]:
                by_index = {value.index: value for value in values}
                ends = {
                    end.text(fields.TensorMap.NAME): end.number(fields.TensorMap.TENSOR_INDEX, "I")
                    for end in signature.tables(field)
                }
                require(
                    by_index.keys() >= set(ends.values()),
                    f"it names a tensor that is not among its subgraph's {side}",
                )
                return {name: by_index[index] for name, index in ends.items()}

            inputs = named(fields.SignatureDef.INPUTS, graph.inputs, "inputs")
            outputs = named(fields.SignatureDef.OUTPUTS, graph.outputs, "outputs")
            return key, Entry(graph, inputs, outputs)
