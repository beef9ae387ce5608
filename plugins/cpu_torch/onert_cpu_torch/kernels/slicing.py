"""Ops that read or replace a regular part of a tensor."""

from torch import Tensor

from onert_core import Node
from onert_cpu_torch.bridge import TorchKernel
from onert_cpu_torch.moving import mover


@mover("SLICE", "STRIDED_SLICE")
def strided_slice(node: Node) -> TorchKernel:
    ranges = node.options.ranges(*node.inputs)
    backward = [axis for axis, positions in enumerate(ranges) if positions.step < 0]
    rising = [positions[::-1] if positions.step < 0 else positions for positions in ranges]
    index = tuple(slice(positions.start, positions.stop, positions.step) for positions in rising)
    return lambda x, *_: x[index].flip(backward).reshape(node.outputs[0].shape)


@mover("DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(node: Node) -> TorchKernel:
    def run(x: Tensor, update: Tensor, start: Tensor) -> Tensor:
        result = box = x.clone()
        for axis, (wanted, length) in enumerate(zip(start.tolist(), update.shape, strict=True)):
            box = box.narrow(axis, min(max(wanted, 0), x.shape[axis] - length), length)
        box.copy_(update)
        return result

    return run
