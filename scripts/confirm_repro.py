"""Run repro folders on other runtimes directly, with none of onert-core's code.

    python scripts/confirm_repro.py RUNTIME FOLDER...

RUNTIME is onert, tflite_micro, litert or litert:optimized. Its results are printed beside those of
LiteRT's reference kernels on the same file. Each runs in a process of its own, as any may crash.
"""

import multiprocessing
import sys
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

RESOLVERS = {
    "litert": OpResolverType.BUILTIN,
    "litert:optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "litert:reference": OpResolverType.BUILTIN_REF,
}


def on_litert(runtime, model, arrays):
    interpreter = Interpreter(str(model), experimental_op_resolver_type=RESOLVERS[runtime])
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        if array.size:
            interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [
        interpreter.get_tensor(out["index"]) if all(out["shape"]) else np.empty(out["shape"])
        for out in interpreter.get_output_details()
    ]


def on_onert(model, arrays):
    from onert.native import libnnfw_api_pybind as native

    session = native.infer.nnfw_session(str(model), "cpu")
    session.set_prepare_config(native.prepare_config.ENABLE_INTERNAL_OUTPUT_ALLOC)
    session.prepare()
    for position, array in enumerate(arrays):
        session.set_input(position, array)
    session.run()
    return [session.get_output(position) for position in range(session.output_size())]


def on_micro(model, arrays):
    from tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(str(model), arena_size=1 << 26)
    for position, array in enumerate(arrays):
        interpreter.set_input(array, position)
    interpreter.invoke()
    graph = runtime.convert_bytearray_to_object(model.read_bytes()).subgraphs[0]
    return [interpreter.get_output(position).copy() for position in range(len(graph.outputs))]


def show(runtime, folder):
    model = next(folder.glob("model.*"), None) or sys.exit(f"{folder} is not a repro folder")
    arrays = list(np.load(folder / "inputs.npz").values())
    run = {"onert": on_onert, "tflite_micro": on_micro}.get(runtime, partial(on_litert, runtime))
    try:
        results = run(model, arrays)
    except (RuntimeError, ValueError) as error:
        print(f"  {runtime}: refuses it: {error}")
        return
    for result in results:
        print(f"  {runtime}: {list(result.shape)} {result.ravel()[:12].tolist()}")


def main(runtime, *folders):
    for folder in map(Path, folders):
        print(folder.name, flush=True)
        for name in (runtime, "litert:reference"):
            process = multiprocessing.Process(target=show, args=(name, folder))
            process.start()
            process.join()
            if process.exitcode:
                print(f"  {name}: ended with status {process.exitcode}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
