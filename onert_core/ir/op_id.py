"""The identity of an op: its domain, its name and its version."""

from typing import NamedTuple, Self


class OpId(NamedTuple):
    """Two ops with the same name in different domains are different ops.

    The ops of TFLite and Circle have the empty domain.

    >>> OpId.parse("ai.onnx.Add", 14)
    OpId(domain='ai.onnx', name='Add', version=14)
    >>> OpId("", "ADD").full_name
    'ADD'
    """

    domain: str
    name: str
    version: int = 1

    @classmethod
    def parse(cls, full_name: str, version: int = 1) -> Self:
        """Split a full name at its last dot."""
        domain, _, name = full_name.rpartition(".")
        return cls(domain, name, version) if domain else cls("", full_name, version)

    @property
    def full_name(self) -> str:
        """The name with its domain in front. Kernels, settings and reports all use this name."""
        return f"{self.domain}.{self.name}" if self.domain else self.name
