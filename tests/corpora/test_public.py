import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from tiny import plain_settings

from piicrf.cli import main
from piicrf.corpora import Source, public, read_examples
from piicrf.corpora.labels import ready_map
from piicrf.errors import PiicrfError
from piicrf.export.tuning import real_texts
from piicrf.training import checkpoint
from piicrf.training.data import load_data, prepare_data

CONTENT = "".join(f"Letter O\n{n} O\nis O\nfor O\nOdile B-PER\n\n" for n in range(4000)).encode()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A list of one corpus, and the address of a server that has it."""
    (served := tmp_path / "mirror/owner/letters/abc/data").mkdir(parents=True)
    (served / "train.conll").write_bytes(CONTENT)
    table = {"text": "Letters", "credit": "model-labelled", "licence": "CC0", "language": "en", "weight": 0.5}
    table |= {"map": "conll", "repository": "owner/letters", "commit": "abc"}
    lines = [f"{key} = {json.dumps(value)}" for key, value in table.items()]
    lines.append(f'files."data/train.conll" = "{hashlib.sha256(CONTENT).hexdigest()}"')
    (tmp_path / "public.toml").write_text("\n".join(["[letters]", *lines]))
    monkeypatch.setattr(public, "PINNED", tmp_path / "public.toml")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_list_is_pinned_and_its_maps_exist():
    for corpus in public.pinned():
        assert len(corpus.commit) == 40 and {len(digest) for digest in corpus.files.values()} == {64}
        assert "FIRSTNAME" in "".join(ready_map(corpus.map).labels.values())


def test_a_fetch_is_checked_and_a_changed_file_is_refused_until_it_is_fetched_again(mirror, tmp_path, capsys):
    fetch = ["corpora", "--url", mirror, "--out", str(out := tmp_path / "corpora")]
    assert public.fetched(out) == [] and main(fetch) == 0
    (out / "letters/train.conll").write_text("Odile O\n")
    with pytest.raises(PiicrfError, match="make corpora"):
        public.fetched(out)
    assert main(fetch) == 0 and [corpus.name for corpus in public.fetched(out)] == ["letters"]

    (tmp_path / "mirror/owner/letters/abc/data/train.conll").write_bytes(CONTENT[:-1])
    assert main([*fetch[:-1], str(tmp_path / "other")]) == 1 and "SHA-256 differs" in capsys.readouterr().err
    assert not (tmp_path / "other").exists()


def test_a_run_uses_the_corpora_of_its_languages_and_says_so(mirror, tmp_path, checkpoint_folder):
    vocabulary, folder = checkpoint.load(checkpoint_folder)[1], tmp_path / "data"
    settings = plain_settings(corpora=str(tmp_path / "corpora"), tokens=2000, validation_texts=3)
    assert "make corpora" in prepare_data(settings, vocabulary, [], folder)
    public.fetch(tmp_path / "corpora", mirror)
    assert "corpus letters" not in prepare_data(settings.updated({"languages": ["de"]}), vocabulary, [], folder)
    assert "corpus letters: 787 tokens" in prepare_data(settings, vocabulary, [], folder)
    assert (folder / "validation.jsonl").stat().st_mode & 0o077 == 0

    (folder / checkpoint.RECORD).write_text(json.dumps({"format_version": 1, **load_data(folder, vocabulary).notes}))
    assert (texts := real_texts(folder)) and all(example.text.startswith("Letter") for example in texts)


@pytest.mark.parametrize(
    ("lines", "text", "spans"),
    [
        ("森 B-PERSON|さん O|は O|駅 O|に O|。 O", "森さんは駅に。", [("森", "FIRSTNAME|SURNAME")]),
        ("@ B-PER|odile_b B-PER|at O|@ O|5 O", "@odile_b at @ 5", [("odile_b", "USERNAME")]),
        ("Der O O|Brandt B-MISC B-PER|Preis I-MISC O", "Der Brandt Preis", [("Brandt", "FIRSTNAME|SURNAME|O")]),
        ("Der O#O|Brandt B-MISC#B-PER|Preis I-MISC#O", "Der Brandt Preis", [("Brandt", "FIRSTNAME|SURNAME|O")]),
        ("राम B-NEP|लाल -NEP|घर -|गए O|O|थे O|। O", "राम लाल घर गए थे।", [("राम लाल", "FIRSTNAME|SURNAME"), ("घर", "*")]),
    ],
)
def test_the_forms_that_public_corpora_take(lines, text, spans, tmp_path):
    (path := tmp_path / "corpus.conll").write_text(lines.replace("|", "\n") + "\n")
    (example,) = read_examples(Source(str(path), map="ontonotes" if "PERSON" in lines else "conll"))
    assert (example.text, [(text[span.start : span.end], span.label) for span in example.spans]) == (text, spans)


@pytest.mark.parametrize(("name", "kind"), [("gretel", "AGE"), ("nemotron", "IBAN"), ("ai4privacy", "SECURITYTOKEN")])
def test_a_type_that_a_data_set_never_labels_is_not_learned_as_harmless(name, kind, write_rows):
    (example,) = read_examples(Source(str(write_rows([{"text": "Ulm", "spans": [[0, 3, "city"]]}])), map=name))
    assert kind in example.unmarked and "CITY" not in example.unmarked
