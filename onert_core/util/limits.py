"""Bounds on what a model may ask for, set above real needs so that bad files fail quickly."""

MAX_RANK = 16
MAX_TENSOR_BYTES = 4 << 30
MAX_NESTING = 32
MAX_UNZIPPED_BYTES = 8 << 30
MAX_ZIP_RATIO = 200  # for a file that unzips to over 256 MiB
MAX_LOOP_TURNS = 200_000
