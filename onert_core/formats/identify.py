"""Say what a file is, when it was given as a model but is not one."""

from collections.abc import Iterable

from onert_core.util.errors import ModelError

_NOT_MODELS = {
    b"version https://git-lfs": "a Git LFS pointer, not the model itself. Run `git lfs pull`",
    b"/annex/objects/": "a git-annex pointer, not the model itself. Run `git annex get`",
    b"<": "a web page (HTML), not a model. Download the raw file instead of the page about it",
    b"{": "JSON text, not a model. Give a .tflite, .circle or .onnx file, or an nnpackage",
    b"\x93NUMPY": "a NumPy .npy array, not a model. Inputs go after -i",
    b"\x89HDF": "an HDF5 file, such as a Keras model. Convert it to .tflite or .onnx first",
    b"GGUF": "a GGUF file. Convert the model to .tflite, .circle or .onnx first",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x80": "a pickle, such as a PyTorch checkpoint. Convert the model to .tflite or .onnx first",
    b"\x89PNG": "a picture, not a model. Inputs go after -i",
    b"\xff\xd8\xff": "a picture, not a model. Inputs go after -i",
    b"BM": "a picture, not a model. Inputs go after -i",
    b"RIFF": "a sound or a picture, not a model. Inputs go after -i",
}


def not_a_model(head: bytes, formats: Iterable[str]) -> ModelError:
    """Return the error for a file that starts with `head` and has none of these formats."""
    if not head:
        return ModelError("the file is empty. Copy or download it again.")
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    for magic, what in _NOT_MODELS.items():
        if start.startswith(magic):
            return ModelError(f"this is {what}.")
    if len(head) < 8:
        return ModelError(f"the file is cut off after {len(head)} bytes. Copy it again.")
    return ModelError(
        f"this is not a model in a known format ({', '.join(formats)}). "
        f"It starts with {head[:8]!r}."
    )
