"""Backends that give the bits of other runtimes, by emulating the rules that those follow."""

import onert_core as oc

xnnpack = oc.Backend("cpu_numpy:xnnpack", "cpu_numpy with XNNPACK's rounding rules")
for dtype in ("qint8", "quint8"):
    for op in ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "MUL"):
        xnnpack.declare(f"{op}:{dtype}", rule="float32, ties to even")
    xnnpack.declare(f"*:{dtype}", rule="21-bit multipliers, ties up")

tflite_micro = oc.Backend("cpu_numpy:tflite_micro", "cpu_numpy with TFLite Micro's rounding rules")
tflite_micro.declare("FULLY_CONNECTED:qint8", rule="double, float32 product of scales")

PROFILES = (xnnpack, tflite_micro)
