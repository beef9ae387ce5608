"""A compiler: it takes whole runs of nodes, so their inner tensors never leave it."""

import numpy as np

import onert_core as oc

INSTRUCTIONS = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "ABS": np.abs}


class VectorUnit:
    def claims(self):
        return {op: ["float32"] for op in INSTRUCTIONS}

    def accept(self, node: oc.Node, hints: oc.Hints) -> None:
        if getattr(node.options, "fused_activation_function", "NONE") != "NONE":
            raise oc.Decline("fused activations")

    def compile(self, graph: oc.Graph, hints: oc.Hints) -> oc.Compiled:
        operands = (value for node in graph.nodes for value in node.inputs)
        constants = {value: value.data for value in operands if value.data is not None}
        program = [(INSTRUCTIONS[node.op], node.inputs, *node.outputs) for node in graph.nodes]

        def run(*arrays):
            registers = constants | dict(zip(graph.inputs, arrays, strict=True))
            with np.errstate(all="ignore"):
                for instruction, sources, target in program:
                    registers[target] = np.asarray(instruction(*map(registers.get, sources)))
            return [registers[value] for value in graph.outputs]

        return run
