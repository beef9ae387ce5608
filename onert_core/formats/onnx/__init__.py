"""Read ONNX models. Each ONNX node becomes a composite, whose body is made of our own ops.

| When | Module | Job |
|---|---|---|
| On opening | `reader`, `graphs`, `tensors`, `schemas` | Check the file, and make the composites |
| For each set of shapes | `composite`, `converters`, `ops/` | Build the body of one node |
| | `body`, `symbol` | What a converter writes that body with |
"""
