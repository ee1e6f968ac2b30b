"""Presidio behind the lines of `piicrf detect --jsonl`, so that one scorer can judge both on the same texts.

    python bench/quality/presidio_detect.py de_core_news_lg --without DATE_TIME,NRP < texts.jsonl

That Python needs presidio-analyzer and the spaCy model, whose name begins with its language.
"""

import argparse
import json
import sys

import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider

# Presidio's own map lacks the labels of spaCy's Korean models.
KOREAN_LABELS = {"PS": "PERSON", "LC": "LOCATION", "OG": "ORGANIZATION", "DT": "DATE_TIME", "TI": "DATE_TIME"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spacy_model")
    parser.add_argument("--without", metavar="LIST", default="", help="entities to leave out")
    parser.add_argument("--threshold", type=float, default=0.0)
    arguments = parser.parse_args()

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # its own list, not a download
    language, provider = arguments.spacy_model.partition("_")[0], NlpEngineProvider()
    provider.nlp_configuration["models"] = [{"lang_code": language, "model_name": arguments.spacy_model}]
    provider.nlp_configuration["ner_model_configuration"]["model_to_presidio_entity_mapping"] |= KOREAN_LABELS
    analyzer = AnalyzerEngine(nlp_engine=provider.create_engine(), supported_languages=[language])
    for line in sys.stdin:
        results = analyzer.analyze(json.loads(line)["text"], language, score_threshold=arguments.threshold)
        entities = [
            {"start": result.start, "end": result.end, "label": result.entity_type, "confidence": result.score}
            for result in results
            if result.entity_type not in arguments.without.split(",")
        ]
        print(json.dumps({"entities": entities}))


if __name__ == "__main__":
    main()
