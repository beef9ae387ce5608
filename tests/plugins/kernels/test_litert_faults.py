"""The faults of docs/known-faults.md that are safe to cause, on models written without our code."""

import importlib.metadata
import platform
from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import pytest

import onert_core as oc

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
litert = pytest.importorskip("ai_edge_litert.interpreter")


@dataclass
class Operand:
    data: np.ndarray
    scales: tuple = ()
    zero_point: int = 0
    axis: int = 0


@dataclass
class Fault:
    op: str
    inputs: list
    right: Operand
    litert: list
    table: str = "NONE"
    options: dict = field(default_factory=dict)

    def model(self):
        model, graph, operator = schema.ModelT(), schema.SubGraphT(), schema.OperatorT()
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, self.op)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        count = len(self.inputs)
        operator.inputs = graph.inputs = list(range(count))
        operator.outputs = graph.outputs = [count]
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, self.table)
        if self.table != "NONE":
            operator.builtinOptions = getattr(schema, f"{self.table}T")()
            vars(operator.builtinOptions).update(self.options)
        graph.tensors, graph.operators = list(map(tensor, [*self.inputs, self.right])), [operator]
        model.version, model.buffers = 3, [schema.BufferT()]
        model.operatorCodes, model.subgraphs = [code], [graph]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def on_litert(self):
        interpreter = litert.Interpreter(
            model_content=self.model(),
            experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
        )
        interpreter.allocate_tensors()
        for index, operand in enumerate(self.inputs):
            interpreter.set_tensor(index, operand.data)
        if self.right.data.dtype == bool:  # one fault writes nothing
            interpreter.tensor(len(self.inputs))()[...] = False
        interpreter.invoke()
        return interpreter.get_tensor(len(self.inputs))


def tensor(operand):
    result = schema.TensorT()
    result.shape = list(operand.data.shape)
    result.type = getattr(schema.TensorType, operand.data.dtype.name.upper())
    if operand.scales:
        result.quantization = parameters = schema.QuantizationParametersT()
        parameters.scale, parameters.quantizedDimension = list(operand.scales), operand.axis
        parameters.zeroPoint = [operand.zero_point] * len(operand.scales)
    return result


def of(dtype):
    return lambda data, *scales, **rest: Operand(np.array(data, dtype), scales, **rest)


f32, u8, truth = map(of, ["float32", "uint8", "bool"])
i8, i16, i32, i64 = map(of, ["int8", "int16", "int32", "int64"])

FAULTS = {
    "per-channel BATCH_MATMUL": Fault(
        "BATCH_MATMUL",
        [i16([[2, 4]], 1), i8([[1, 1], [1, 1]], 1, 0.5, axis=1)],
        i16([[6, 3]], 1),
        litert=[0, 0],
        table="BatchMatMulOptions",
    ),
    "LOCAL_RESPONSE_NORMALIZATION's window": Fault(
        "LOCAL_RESPONSE_NORMALIZATION",
        [f32([[[[2]]]])],
        f32([[[[2 / (4 + 2**2)]]]]),
        litert=[2 / 4],
        table="LocalResponseNormalizationOptions",
        options={"radius": 0, "bias": 4, "alpha": 1, "beta": 1},
    ),
    "int16 NOT_EQUAL": Fault("NOT_EQUAL", [i16([1]), i16([2])], truth([True]), litert=[False]),
    "qint16 LESS": Fault("LESS", [i16([2], 0.125), i16([1], 0.5)], truth([True]), litert=[False]),
    "ONE_HOT beyond 32 bits": Fault(
        "ONE_HOT",
        [i64([2**32 + 1]), i32(2), f32(1), f32(0)],
        f32([[0, 0]]),
        litert=[0, 1],
        table="OneHotOptions",
        options={"axis": -1},
    ),
    "QUANTIZE beyond 32 bits": Fault("QUANTIZE", [f32([1e10])], i8([127], 1), litert=[-128]),
    "NEG with a zero point": Fault(
        "NEG", [i8([13], 1, zero_point=10)], i8([7], 1, zero_point=10), litert=[-13]
    ),
    "SUB with a fine result": Fault(
        "SUB",
        [i16([0], 2**-8), i16([-4], 2**-15)],
        i16([2**14], 2**-27),
        litert=[1],
        table="SubOptions",
        options={"potScaleInt16": False},
    ),
    "quantized DIV below a step": Fault(
        "DIV", [i8([1], 1), i8([100], 1)], i8([0], 1), litert=[127], table="DivOptions"
    ),
    "LESS with a scale above 1": Fault(
        "LESS", [i8([1], 2), i8([2], 2)], truth([True]), litert=[False]
    ),
    "POW of infinity": Fault(
        "POW", [f32([2, -np.inf]), f32([2])], f32([4, np.inf]), litert=[4, np.finfo("float32").max]
    ),
    "RELU6 with a tiny scale": Fault("RELU6", [i16([5], 2**-30)], i16([5], 2**-30), litert=[0]),
    # The table ends at the code 1, which LiteRT too gives for -10000.
    "int16 LOGISTIC with a coarse input": Fault(
        "LOGISTIC", [i16([-10000, -12619], 16.9)], i16([1, 1], 2**-15), litert=[1, 32767]
    ),
    "uint8 MUL with a tiny result scale": Fault(
        "MUL", [u8([100], 1), u8([100], 1)], u8([255], 1e-35), litert=[0], table="MulOptions"
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_we_give_the_definition_where_litert_does_not(name, each_cpu_backend):
    fault = FAULTS[name]
    runner = oc.Runner(fault.model(), backends=[each_cpu_backend])
    (result,) = runner.run([operand.data for operand in fault.inputs])
    np.testing.assert_array_equal(result, fault.right.data)


@pytest.mark.skipif(
    (importlib.metadata.version("ai-edge-litert"), platform.machine()) != ("2.4.1", "x86_64"),
    reason="the faults were confirmed on LiteRT 2.4.1 for x86-64",
)
@pytest.mark.parametrize("name", FAULTS)
def test_litert_has_the_listed_fault(name):
    assert FAULTS[name].on_litert().ravel().tolist() == FAULTS[name].litert


def test_a_scale_per_column_gives_what_litert_gives_for_each_column_alone(each_cpu_backend):
    rng = np.random.default_rng(0)
    x, codes = i16(rng.integers(-32768, 32768, (50, 16)), 2**-15), rng.integers(-127, 128, (16, 8))
    scales = rng.uniform(1e-4, 3e-4, 8)

    def product(y):
        result = i16(np.zeros((50, y.data.shape[1])), 7e-6)
        return Fault("BATCH_MATMUL", [x, y], result, [], "BatchMatMulOptions")

    columns = [product(i8(codes[:, [n]], scale)).on_litert() for n, scale in enumerate(scales)]
    y = i8(codes, *scales, axis=1)
    (ours,) = oc.Runner(product(y).model(), backends=[each_cpu_backend]).run([x.data, y.data])
    np.testing.assert_array_equal(ours, np.hstack(columns))
