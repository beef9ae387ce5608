"""A backend for an imagined chip, with an int8 matrix unit and a float vector unit."""

import onert_core as oc

TOY_NPU = oc.Backend("toy_npu", "An example: int8 FULLY_CONNECTED and fused float arithmetic")


@oc.hookimpl
def register_backends(register):
    register(TOY_NPU)


@oc.hookimpl
def register_kernels(backend):
    # This runs when a backend is first used, so a vendor's SDK is best imported from here.
    if backend is TOY_NPU:
        from onert_toy_npu.matrix_unit import fully_connected
        from onert_toy_npu.vector_unit import VectorUnit

        backend.kernel("FULLY_CONNECTED", dtypes=["qint8"])(fully_connected)
        backend.compiler = VectorUnit()
