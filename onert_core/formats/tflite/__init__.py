"""Read and write `.tflite` and `.circle` files."""
