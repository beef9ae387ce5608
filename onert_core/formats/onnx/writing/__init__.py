"""Write a graph as an `.onnx` file.

| Module | Job |
|---|---|
| `model` | The file. A node that was read from ONNX is written as it was. |
| `table`, `layers`, `elementwise`, `moving` | The ONNX nodes for each of our own ops |
| `builder` | What they all add nodes and tensors with |
"""
