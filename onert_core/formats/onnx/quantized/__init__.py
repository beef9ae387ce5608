"""Turn ONNX's quantized nodes into our quantized ops.

| Module | Job |
|---|---|
| `groups` | On opening: join each QDQ group into one node, and give the codes their scales |
| `group_body` | For each set of shapes: find the quantized operands of a group |
| `forms`, `weighted` | Write one float op of ONNX on quantized operands |
| `codes` | Convert between real numbers, quantized tensors and plain integers |

The converters of the quantized ops themselves are in `ops/`.
"""
