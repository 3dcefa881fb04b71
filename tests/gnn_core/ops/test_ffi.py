import ctypes
import os
import pathlib
import shutil
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

from gnn_core.ops.cpu import ffi

FIELDS = {
    "FRAME_EXTENSION": "CallFrame, extension_start",
    "FRAME_API": "CallFrame, api",
    "FRAME_CONTEXT": "CallFrame, ctx",
    "FRAME_NUM_ARGS": "CallFrame, args.size",
    "FRAME_ARGS": "CallFrame, args.args",
    "FRAME_NUM_RETS": "CallFrame, rets.size",
    "FRAME_RETS": "CallFrame, rets.rets",
    "BUFFER_DATA": "Buffer, data",
    "BUFFER_DIMS": "Buffer, dims",
    "EXTENSION_TYPE": "Metadata_Extension, extension_base.type",
    "EXTENSION_METADATA": "Metadata_Extension, metadata",
    "METADATA_VERSION": "Metadata, api_version.major_version",
    "METADATA_TRAITS": "Metadata, traits",
    "API_DESTROY_ERROR": "Api, XLA_FFI_Error_Destroy",
    "API_SCHEDULE": "Api, XLA_FFI_ThreadPool_Schedule",
    "API_NUM_THREADS": "Api, XLA_FFI_ThreadPool_NumThreads",
}
ARGUMENTS = {
    "Error_Destroy_Args, error": 2,
    "ThreadPool_NumThreads_Args, ctx": 2,
    "ThreadPool_NumThreads_Args, num_threads": 3,
    "ThreadPool_Schedule_Args, ctx": 2,
    "ThreadPool_Schedule_Args, task": 3,
    "ThreadPool_Schedule_Args, data": 4,
}


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler to read the header")
def test_the_layout_matches_the_header_that_jaxlib_ships():
    words = {field: getattr(ffi, name) for name, field in FIELDS.items()} | ARGUMENTS
    facts = [f"offsetof(XLA_FFI_{field}) == {8 * word}" for field, word in words.items()] + [
        f"sizeof(XLA_FFI_ThreadPool_Schedule_Args) == {8 * ffi.SCHEDULE_WORDS}",
        f"sizeof(XLA_FFI_ThreadPool_NumThreads_Args) == {8 * ffi.NUM_THREADS_WORDS}",
        f"XLA_FFI_Extension_Metadata == {ffi.METADATA_REQUEST}",
        f"XLA_FFI_API_MAJOR == {ffi.VERSION[0]} && XLA_FFI_API_MINOR >= {ffi.VERSION[1]}",
    ]
    source = '#include "xla/ffi/api/c_api.h"\n' + "".join(
        f'_Static_assert({f}, "{f}");\n' for f in facts
    )
    command = ["cc", "-fsyntax-only", "-xc", "-I", jax.ffi.include_dir(), "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_rows_are_shared_between_threads_by_their_edges():
    offsets = np.cumsum(np.r_[0, 10_000, np.full(999, 10)]).astype(np.int32)  # One hub.
    chunks, threads, two_threads = [], set(), threading.Event()

    @ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)
    def kernel(start, stop, *_):
        chunks.append((start, stop))
        threads.add(threading.get_ident())
        if len(threads) > 1 or not two_threads.wait(timeout=20):
            two_threads.set()

    ffi.register("spy", ctypes.cast(kernel, ctypes.c_void_p).value, [True, True], lanes=1000)
    call = jax.ffi.ffi_call("spy", jax.ShapeDtypeStruct((1,), np.float32))
    call(jax.device_put(offsets, jax.devices("cpu")[0])).block_until_ready()
    assert len(threads) > 1
    assert [row for chunk in sorted(chunks) for row in range(*chunk)] == list(range(1000))
    assert (0, 1) in chunks


def test_a_second_process_loads_kernels_and_programs_from_disk(tmp_path):
    script = (
        "from gnn_core import ops; from tests.helpers import tiny_graph; g = tiny_graph()\n"
        "print('result', ops.spmm(g, g.edges['weight'], g.nodes['x']).tolist())"
    )
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "NUMBA_CACHE_DIR": str(tmp_path / "numba"),
        "NUMBA_DEBUG_CACHE": "1",
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path / "xla"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }

    def run():
        root = pathlib.Path(__file__).parents[3]
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=root)
        return *printed.decode().split("result"), sorted((tmp_path / "xla").iterdir())

    (cold_log, *cold), (warm_log, *warm) = run(), run()
    assert "data saved" in cold_log
    assert "data saved" not in warm_log
    assert cold[1]
    assert warm == cold
