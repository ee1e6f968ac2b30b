"""Programs as a user of the first release (a147153) wrote them. Add to this file, but never edit what is here."""

import re
from itertools import islice

import pytest
import torch

from piicrf import Detector, Entity, PiicrfError, Redaction, restore
from piicrf.cli import main
from piicrf.model import PiiCrfConfig, PiiCrfModel
from piicrf.normalizer import Normalizer
from piicrf.quantize import quantize
from piicrf.settings import Settings, preset
from piicrf.synth import generate
from piicrf.trainer import CrfTrainer, train

TEXT = "My email is greta.lindqvist@example.com"
FLAGS = {
    "generate": "--count --language --normalizer --out --patterns --seed --source --split",
    "check": "--print --skip-bad --validation",
    "train": """
        --adapter-learning-rate --adapter-rank --add-case --batch-tokens --config --coref-loss-weight --crf
        --crf-learning-rate --data --dropout --encoder --epochs --evaluations --from-checkpoint --frozen-layers
        --generator-weight --head-learning-rate --language --layers --learning-rate --library-prose --no-add-case
        --no-crf --no-skip-bad --normalizer --out --patience --patterns --preset --restart --resume --seed --set
        --skip-bad --token-loss-weight --tokens --validation --validation-texts""",
    "quantize": "--checkpoint --max-loss --out --validation",
    "evaluate": """
        --bundle --checkpoint --compare --fail-if-worse --max-false-alarm-rate --max-leak-rate --min-f1
        --operating-point --out --show-mistakes --skip-bad --threshold""",
    "detect": "--allow --bundle --jsonl --no-repeats --operating-point --threshold --types",
    "redact": "--allow --bundle --jsonl --no-repeats --operating-point --threshold --types",
    "normalize train": """
        --attention --batch-size --cell --context --data --decoder-size --embedding-size --encoder-size --evaluations
        --gate --generated-share --layers --learning-rate --max-input --max-output --mini-dataset --no-attention
        --no-gate --out --plain --pool --seed --slots --steps""",
    "normalize predict": "--model --text",
    "normalize evaluate": "--model",
}


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_still_there(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    assert set(FLAGS[command].split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_detecting_and_restoring(bundle):
    detector = Detector(str(bundle))
    options = {"operating_point": "strict", "threshold": 0.1, "types": ["EMAIL"], "allow": ["x"], "repeats": False}
    (entity,) = detector.detect(TEXT, **options)
    assert (entity.start, entity.end, entity.label, entity.text) == (12, len(TEXT), "EMAIL", TEXT[12:])
    assert 0 < entity.confidence <= 1 and len(detector.types) == 26
    assert Entity(0, 3, "CITY", "Ulm", 0.5).confidence == 0.5
    redaction = detector.redact(TEXT, **options)
    assert redaction == Redaction("My email is [EMAIL_1]", {"[EMAIL_1]": entity.text})
    assert restore(redaction.text, redaction.mapping) == TEXT
    with pytest.raises(PiicrfError):
        detector.detect(TEXT, operating_point="unknown")


def test_generating():
    stream = generate(
        seed=1, split="train", patterns=[], languages=["de"], sources=[], normalizer=None, library_prose=1
    )
    examples = list(islice(stream, 30))
    assert all({"text", "spans"} <= set(example.to_json()) for example in examples)
    assert any(example.text[span.start : span.end] for example in examples for span in example.spans)


def test_training_and_quantizing(checkpoint_folder, tmp_path):
    changes = {"from_checkpoint": str(checkpoint_folder), "tokens": 600, "validation_texts": 40, "languages": ["en"]}
    train(Settings(**changes, evaluations=1, adapter_rank=2), tmp_path / "checkpoint", resume=False)
    quantize(tmp_path / "checkpoint", tmp_path / "bundle", max_loss=5, validation=None)
    assert Detector(tmp_path / "bundle").redact(TEXT).text == "My email is [EMAIL_1]"
    assert preset("small").updated({"seed": 3}).seed == 3 and hasattr(CrfTrainer, "compute_loss")


def test_the_model(checkpoint_folder):
    model = PiiCrfModel.from_pretrained(checkpoint_folder)
    ids = torch.tensor([[2, 40, 41, 3]])
    outputs = model(ids, torch.ones_like(ids), torch.zeros_like(ids), None, torch.zeros_like(ids))
    assert outputs.loss > 0 and outputs.coref_logits.shape == (1, 4, 8) and len(model.decode(outputs.emissions)[0]) == 4
    assert PiiCrfConfig(None, ["A"], True, 0.5, 0.1, 4).coref_classes == 4


def test_the_normalizer_s_error(tmp_path):
    with pytest.raises(PiicrfError):
        Normalizer(tmp_path)
