"""Groups of dtypes that lowerings register for. A code is a quantized tensor's stored integer."""

BYTE_CODES = ("qint8", "quint8")
CODES = (*BYTE_CODES, "qint16")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
FLOATS = ("float16", "float32", "float64")
NUMBERS = (*FLOATS, *INTEGERS, *CODES)
MOVABLE = (*NUMBERS, "complex64", "bool")
"""The dtypes that an op can copy without interpreting them."""
