"""The baseline of files.py: Presidio on each message of a JSON Lines file, with a process for each core.

python files_presidio.py IN OUT PROCESSES    # prints the seconds, without loading the model
"""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # read when NumPy loads
sys.modules.update(dict.fromkeys(("torch", "transformers")))  # spaCy would import them, unused, wherever they are

import tldextract  # noqa: E402
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine  # noqa: E402
from presidio_anonymizer import AnonymizerEngine  # noqa: E402

tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own list, not a download
analyzer, anonymizer = BatchAnalyzerEngine(AnalyzerEngine()), AnonymizerEngine()


def redacted(line: str) -> str:
    chat = json.loads(line)
    texts = [message["content"] for message in chat["messages"]]
    for message, found in zip(chat["messages"], analyzer.analyze_iterator(texts, "en", len(texts)), strict=True):
        message["content"] = anonymizer.anonymize(message["content"], found).text
    return json.dumps(chat, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    source, out, processes = sys.argv[1:]
    redacted('{"messages": [{"content": "Write to maria.keller@example.com."}]}')  # compiles its patterns
    with (
        multiprocessing.get_context("fork").Pool(int(processes)) as pool,
        Path(source).open(encoding="utf-8") as lines,
        Path(out).open("w", encoding="utf-8") as sink,
    ):
        started = time.perf_counter()
        sink.writelines(pool.imap(redacted, lines, chunksize=4))
        print(time.perf_counter() - started)
