"""Bounds on what a model may ask for, set above real needs so that bad files fail quickly."""

MAX_RANK = 16
MAX_TENSOR_BYTES = 4 << 30
MAX_NESTING = 32
MAX_UNZIPPED_BYTES = 8 << 30
MAX_LOOP_TURNS = 200_000
