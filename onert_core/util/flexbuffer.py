"""Read and write flexbuffer maps, which hold the options of custom ops."""

from collections.abc import Collection, Mapping
from typing import Any


def read_map(raw: bytes, keys: Collection[str] | None = None) -> dict[str, Any]:
    """Return the entries of a flexbuffer map, or only those that `keys` names."""
    from flatbuffers import flexbuffers

    if not raw:
        return {}
    root = flexbuffers.GetRoot(raw)
    if root.IsVector and not root.IsMap:  # A TensorFlow op stores its name and a NodeDef.
        return {}
    stored = root.AsMap
    return {key: stored[key].Value for key in stored.Keys.Value if keys is None or key in keys}


def write_map(entries: Mapping[str, Any]) -> bytes:
    """Return the entries as a flexbuffer map, or no bytes if there are none."""
    from flatbuffers import flexbuffers

    return bytes(flexbuffers.Dumps(entries)) if entries else b""
