"""Backends that give the bits of other runtimes, by emulating the rules that those follow."""

import onert_core as oc

xnnpack = oc.Backend("cpu_numpy:xnnpack", "cpu_numpy with XNNPACK's rounding rules")
tflite_micro = oc.Backend("cpu_numpy:tflite_micro", "cpu_numpy with TFLite Micro's rounding rules")

PROFILES = (xnnpack, tflite_micro)


def declare_rules(profile: oc.Backend) -> None:
    """Call it on the profile's first use. At import it would slow down every start."""
    if profile is tflite_micro:
        profile.declare("FULLY_CONNECTED:qint8", rule="double, float32 product of scales")
        return
    for dtype in ("qint8", "quint8"):
        for op in ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "MUL"):
            profile.declare(f"{op}:{dtype}", rule="float32, ties to even")
        profile.declare(f"*:{dtype}", rule="21-bit multipliers, ties up")
