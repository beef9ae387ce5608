"""The objects on which every module of kernels registers."""

import onert_core as oc

backend = oc.Backend("cpu_torch", "PyTorch's kernels")

narrow_backends = {
    oc.Backend(f"cpu_torch:{name}", f"PyTorch's kernels, with float32 nodes in {name}"): name
    for name in ("float16", "bfloat16")
}

# For these, torch adds partial results into a tensor of the narrow type.
_NARROW_SUMS = (
    *("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE", "Convolution2DTransposeBias", "ADD_N"),
    *("SCATTER_ND", "STABLEHLO_SCATTER", "SEGMENT_SUM", "UNSORTED_SEGMENT_SUM"),
    "EMBEDDING_LOOKUP_SPARSE",
)


def declare_arithmetic(narrow: oc.Backend) -> None:
    name = narrow_backends[narrow]
    narrow.declare("*:float32", precision=name)
    narrow.declare("Erf", max_error=5e-7)  # Its polynomial is not accurate relative to tiny values.
    for op in _NARROW_SUMS:
        narrow.declare(f"{op}:float32", accumulate=name)
