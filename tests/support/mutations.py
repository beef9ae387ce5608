"""Damaged copies of small models that we build, for fuzzing the reader and all behind it."""

import random
import struct
import warnings

import numpy as np

import onert_core as oc
from onert_core.formats import write_model
from onert_core.plugin import registry
from onert_core.spec.op import signatures_by_dtype
from onert_core.verify.op_cases import seeded_cases
from support import control_flow

_NUMBERS = (0, 1, 2, 3, 7, 255, -1, -2, 2**15, 2**20, 2**31 - 1, -(2**31))
_LARGEST_RUN = 1 << 16


def seed_models():
    """A small model for each op, and some with control flow and state."""
    models = [control_flow.count_to(3), control_flow.accumulator(), control_flow.branch()]
    for spec in registry.all_specs().values():
        if spec.run_by_core or not hasattr(spec, "example"):
            continue
        for dtype in [
            d for d in signatures_by_dtype(spec) if d in ("float32", "qint8", "hybrid")
        ] or [*signatures_by_dtype(spec)][:1]:
            written = [write_model(case.graph) for case in seeded_cases(spec, dtype, 3)]
            models.append(min(written, key=len))
    return models


def mutate(content: bytes, rng: random.Random) -> bytes:
    damaged = bytearray(content)
    if rng.random() < 0.05:
        return bytes(damaged[: rng.randrange(len(damaged))])
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        position, how = rng.randrange(len(damaged) - 4), rng.random()
        if how < 0.3:
            damaged[position] ^= 1 << rng.randrange(8)
        elif how < 0.6:
            damaged[position] = rng.choice((rng.randrange(256), rng.randrange(20)))
        else:
            struct.pack_into("<i", damaged, position // 4 * 4, rng.choice(_NUMBERS))
    return bytes(damaged)


def outcome(content: bytes, backends) -> str:
    """Open and run a file. Only an `oc.Error` that blames no backend is a proper refusal."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            runner = oc.Runner(content, backends)
            if any(value.size > _LARGEST_RUN for value in (*runner.inputs, *runner.outputs)):
                return "opened"
            runner.run([_ones(value) for value in runner.inputs])
    except oc.BackendError:
        raise
    except oc.Error:
        return "refused"
    return "ran"


def _ones(value):
    return np.full(value.shape, b"a" if value.kind == "string" else 1, value.dtype)
