"""ONNX Runtime: token ids in, emissions out."""

import gc
import os

import numpy as np

from piicrf.crf.decoding import Scores
from piicrf.errors import PiicrfError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime  # noqa: E402

INPUTS = ("input_ids", "attention_mask")
OUTPUT = "pii_logits"

# A forked child that collected one of its parent's sessions would wait forever for threads that it does not have.
os.register_at_fork(after_in_child=gc.freeze)


def open_session(model: bytes, threads: int | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0  # 0: one for each core
    options.log_severity_level = 4  # failures are raised, not printed as well
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads leave the CPU to others
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the library's errors share no base class
        raise PiicrfError(f"ONNX Runtime cannot load the model ({error}); run `piicrf quantize` again") from None


def inputs_of(ids: list[int], attention_mask: list[int] | None = None) -> dict[str, np.ndarray]:
    rows = (ids, attention_mask or [1] * len(ids))
    return {name: np.array([row], np.int64) for name, row in zip(INPUTS, rows, strict=True)}


class OnnxModel:
    """Runs one window at a time: INT8 scales by the whole tensor, so batch neighbours would change a result."""

    def __init__(self, model: bytes, threads: int | None = None) -> None:
        self._session = open_session(model, threads)

    def __call__(self, ids: list[int], attention_mask: list[int] | None = None) -> Scores:
        try:
            emissions: Scores = self._session.run([OUTPUT], inputs_of(ids, attention_mask))[0][0]
        except Exception as error:  # its message may hold token ids, which are the user's text
            raise PiicrfError(
                f"ONNX Runtime failed on a window of {len(ids)} tokens ({type(error).__name__}); "
                "check the free memory, or run `piicrf quantize` again"
            ) from None
        return emissions
