"""Time single layers against XNNPACK on one thread. They are kinds that small CNNs lack.

python benchmarks/layers.py
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from speed import measure

from support import model_bytes
from support.weighted import weighted_sum

DTYPES = ("float32", "qint8", "hybrid")
LAYERS = {
    "3x3, 64 channels": ("CONV_2D", (1, 56, 56, 64), (64, 3, 3, 64), {}),
    "3x3, 512 channels": ("CONV_2D", (1, 7, 7, 512), (512, 3, 3, 512), {}),
    "3x3, 32 channels to 3": ("CONV_2D", (1, 128, 128, 32), (3, 3, 3, 32), {}),
    "7x7 stem": ("CONV_2D", (1, 224, 224, 3), (64, 7, 7, 3), {"stride": 2}),
    "5x5 depthwise": ("DEPTHWISE_CONV_2D", (1, 28, 28, 120), (1, 5, 5, 120), {}),
    "4x4 transposed": ("TRANSPOSE_CONV", (1, 32, 32, 64), (32, 4, 4, 64), {"stride": 2}),
    "128 rows by 768x3072": ("FULLY_CONNECTED", (128, 768), (3072, 768), {}),
    "1 row by 2048x2048": ("FULLY_CONNECTED", (1, 2048), (2048, 2048), {}),
}


def main() -> None:
    print(f"| Layer | {' | '.join(DTYPES)} |\n|---|{'--:|' * len(DTYPES)}")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "layer.tflite")
        for name, (op, x, weights, options) in LAYERS.items():
            ratios = []
            for dtype in DTYPES:
                model.write_bytes(model_bytes([weighted_sum(op, dtype, x, weights, **options)]))
                ours, theirs = measure(model, 1)
                ratios.append(f"{ours / theirs:.2f}")
            print(f"| {name} | {' | '.join(ratios)} |", flush=True)


if __name__ == "__main__":
    main()
