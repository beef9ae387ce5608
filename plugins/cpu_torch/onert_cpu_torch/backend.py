"""The objects on which every module of kernels registers."""

import onert_core as oc

backend = oc.Backend("cpu_torch", "PyTorch's kernels")

narrow_backends = {
    oc.Backend(f"cpu_torch:{name}", f"PyTorch's kernels, with float32 nodes in {name}"): name
    for name in ("float16", "bfloat16")
}
for narrow, name in narrow_backends.items():
    narrow.declare("*:float32", precision=name)
