"""The converters, one module for each family of ONNX ops."""
