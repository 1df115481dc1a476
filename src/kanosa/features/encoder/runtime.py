"""ONNX Runtime, kept quiet, and off the cores that Kanosa's own threads use."""

import os
from pathlib import Path

from kanosa.errors import KanosaError

# Its builds report to their maker unless told otherwise, and must be told before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import onnxruntime
except (ImportError, OSError) as error:
    raise KanosaError(
        f"the encoder needs ONNX Runtime, which cannot be loaded ({error}). Run pip install "
        "--force-reinstall onnxruntime, and on Windows install Microsoft's Visual C++ "
        "Redistributable. The method gmm and the model en-gmm do without it"
    ) from error

type Session = onnxruntime.InferenceSession


def session_for(network: bytes | Path) -> Session:
    """Load an ONNX model, from its bytes or its file, to run on one thread of the CPU."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every length of recording.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
