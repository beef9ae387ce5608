"""The object on which every module of kernels registers."""

import onert_core as oc

backend = oc.Backend("cpu_torch", "PyTorch's kernels")
