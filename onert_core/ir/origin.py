"""Which of the user's nodes an inlined op came from."""

from collections.abc import Iterator
from typing import NamedTuple


class Origin(NamedTuple):
    """The composite node in whose body an op lies. It holds no tensors, so it is cheap to send."""

    key: tuple[int, ...]
    """That node's `Node.key`."""
    op_names: tuple[str, ...]
    dtype: str
    name: str
    label: str
    """How messages name that node."""
    outer: "Origin | None"
    """The composite that contains that node in turn, if any."""

    def chain(self) -> Iterator["Origin"]:
        """This composite and those around it, the innermost first."""
        yield self
        if self.outer:
            yield from self.outer.chain()
