"""Record the inputs and outputs of every module in one run of a PyTorch model."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from onert_core.dtypes import Array
from onert_core.util.errors import InputError, reason_of


@dataclass(eq=False)
class ModuleCall:
    name: str
    type: str
    parent: "ModuleCall | None"
    inputs: list[Array]
    outputs: list[Array] = field(default_factory=list)

    def callers(self) -> list["ModuleCall"]:
        return [self.parent, *self.parent.callers()] if self.parent else []

    @property
    def scope(self) -> str:
        """The path that litert-torch puts in tensor names, such as `Block_0/Linear_dense`."""
        own = f"{self.type}_{self.name.rpartition('.')[2]}"
        return f"{self.parent.scope}/{own}" if self.parent else ""


def record_calls(module: torch.nn.Module, sample: Any) -> list[ModuleCall]:
    """Run in evaluation mode, and restore the modes, the buffers and the random state."""
    names = {child: name for name, child in module.named_modules()}
    running: list[ModuleCall] = []
    finished: list[ModuleCall] = []

    def before(child: torch.nn.Module, arguments: Any, keywords: Any) -> None:
        parent, given = running[-1] if running else None, list(_arrays((arguments, keywords)))
        running.append(ModuleCall(names[child], type(child).__name__, parent, given))

    def after(child: torch.nn.Module, arguments: Any, result: Any) -> None:
        running[-1].outputs = list(_arrays(result))
        finished.append(running.pop())

    with ExitStack() as undo, torch.no_grad(), torch.random.fork_rng(devices=[]):
        for child in names:
            undo.callback(setattr, child, "training", child.training)
            undo.callback(child.register_forward_pre_hook(before, with_kwargs=True).remove)
            undo.callback(child.register_forward_hook(after).remove)
            child.training = False
            for key, buffer in child.named_buffers(recurse=False):
                undo.callback(setattr, child, key, buffer)
                setattr(child, key, buffer.clone())
        try:
            if isinstance(sample, Mapping):
                module(**{key: _as_tensor(item) for key, item in sample.items()})
            else:
                module(*map(_as_tensor, sample))
        except Exception as error:
            raise InputError(
                f"the module cannot run on these inputs: {reason_of(error)}"
            ) from error
    return finished


def _as_tensor(item: Any) -> torch.Tensor:
    """A copy, since a module may write into its arguments."""
    return item.clone() if isinstance(item, torch.Tensor) else torch.from_numpy(np.array(item))


def _arrays(item: Any) -> Iterator[Array]:
    """A copy of each tensor in a nest of tuples, lists and mappings."""
    if isinstance(item, torch.Tensor):
        tensor = item.detach().cpu()
        yield (tensor.float() if tensor.is_floating_point() else tensor).numpy().copy()
    elif isinstance(item, list | tuple | Mapping):
        for part in item.values() if isinstance(item, Mapping) else item:
            yield from _arrays(part)


def arrays_of(sample: Any) -> list[Array]:
    """The arguments of one call, given in a sequence or by keyword."""
    items = sample.values() if isinstance(sample, Mapping) else sample
    return list(_arrays([_as_tensor(item) for item in items]))
