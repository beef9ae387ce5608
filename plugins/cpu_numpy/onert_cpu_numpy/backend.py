"""The object on which every module of kernels registers."""

import onert_core as oc

backend = oc.Backend("cpu_numpy", "the readable reference, in NumPy")
