"""What the sidecar is compared with. Each runs in its own process, and imports only what it needs.

A baseline turns a text into the call that is timed. What it does before that call is free.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

Baseline = Callable[[str], Callable[[], object]]

KIJI_LENGTH, KIJI_STRIDE = 512, 448


def export(checkpoint_folder: Path, scratch: Path) -> None:
    """Write the checkpoint's weights as `padded` and `pipeline` read them."""
    from transformers import AutoConfig, AutoModelForTokenClassification, PreTrainedTokenizerFast

    from piicrf.export.graph import export_fp32
    from piicrf.training import checkpoint

    model, vocabulary = checkpoint.load(checkpoint_folder)
    (scratch / "fp32.onnx").write_bytes(export_fp32(model))
    labels = {"id2label": model.config.id2label, "label2id": model.config.label2id}
    classifier = AutoModelForTokenClassification.from_config(AutoConfig.for_model(**model.config.encoder | labels))
    classifier.base_model.load_state_dict(model.encoder.state_dict())
    classifier.classifier.load_state_dict(model.pii_head.state_dict())
    classifier.save_pretrained(scratch)
    special = vars(vocabulary.special_tokens)
    PreTrainedTokenizerFast(
        tokenizer_object=vocabulary.tokenizer,
        model_max_length=vocabulary.max_length,
        model_input_names=["input_ids", "attention_mask"],
        **{f"{name}_token": vocabulary.tokenizer.id_to_token(special[name]) for name in special},
    ).save_pretrained(scratch)


def _onnx(model: Path, threads: int) -> Callable[[dict[str, Any]], object]:
    from piicrf.bundle.runtime import OUTPUT, onnxruntime  # with its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    return partial(onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"]).run, [OUTPUT])


def padded(scratch: Path, threads: int) -> Baseline:
    """Kiji's calls to the model, without its tokenizer and its Viterbi."""
    from piicrf.bundle.runtime import inputs_of
    from piicrf.text.tokens import load_tokenizer, tokenize

    run = _onnx(scratch / "fp32.onnx", threads)
    tokenizer = load_tokenizer((scratch / "tokenizer.json").read_text(encoding="utf-8"))
    names = json.loads((scratch / "tokenizer_config.json").read_bytes())
    first, last = (tokenizer.token_to_id(names[name]) for name in ("cls_token", "sep_token"))

    def prepare(text: str) -> Callable[[], object]:
        ids, inputs = [first, *tokenize(tokenizer, text).ids, last], []
        for start in range(0, max(1, len(ids) - KIJI_LENGTH + KIJI_STRIDE), KIJI_STRIDE):
            window = ids[start : start + KIJI_LENGTH]
            padding = [0] * (KIJI_LENGTH - len(window))
            inputs.append(inputs_of(window + padding, [1] * len(window) + padding))
        return lambda: list(map(run, inputs))

    return prepare


def pipeline(scratch: Path, threads: int) -> Baseline:
    import torch
    import transformers

    torch.set_num_threads(threads)
    # Without a stride it would drop the end of a long text.
    tag = transformers.pipeline(
        "token-classification", str(scratch), device="cpu", aggregation_strategy="simple", stride=64
    )
    return lambda text: partial(tag, text)


def privacy_filter(name: str, threads: int) -> Baseline:
    """Its forward pass alone, in FP32: few CPUs compute in its own bfloat16."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForTokenClassification.from_pretrained(name, dtype=torch.float32)
    return lambda text: partial(model, **tokenizer(text, return_tensors="pt"))


def presidio(spacy_model: str) -> Baseline:
    # Both libraries import these wherever they are installed, unused, and that would count as Presidio's memory.
    sys.modules.update(dict.fromkeys(("torch", "transformers")))  # type: ignore[arg-type]
    import tldextract
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NlpEngineProvider

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own list, not a download
    provider = NlpEngineProvider()
    provider.nlp_configuration["models"] = [{"lang_code": "en", "model_name": spacy_model}]
    analyzer = AnalyzerEngine(nlp_engine=provider.create_engine())
    return lambda text: partial(analyzer.analyze, text, "en")


def _serve(parent: Connection) -> None:
    """The other end of `contestants.Worker`. A string is a failure."""
    try:
        prepare = parent.recv()()
    except Exception as error:
        parent.send(f"{type(error).__name__}: {error}")
        return
    try:
        while True:
            calls, seconds = [prepare(text) for text in parent.recv()], []
            parent.send([])
            parent.recv()
            for call in calls:
                started = time.perf_counter()
                call()
                seconds.append(time.perf_counter() - started)
            parent.send(seconds)
    except Exception as error:  # its message may quote the text
        parent.send(type(error).__name__)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
