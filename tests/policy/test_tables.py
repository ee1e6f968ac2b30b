"""A table in any text is judged by its columns."""

import csv
import io
import json
import random

import pytest
from table_golden import CLIENTS, WRAPPINGS

from piicrf import Conversation, Detector, redact_records
from piicrf.policy.tables import Tables, open_heading
from piicrf.spans import Entity
from piicrf.text.view import readable

BIRTHS = ["1971-03-09", "1988-11-23", "1964-07-30", "2001-01-17"]


@pytest.fixture(scope="module")
def by_name(bundle):
    """No finding of the model's passes this threshold, so what is masked is so for its column."""
    return Detector(bundle, threshold=1)


def masked(detector, text, label):
    return [entity.text for entity in detector.detect(text) if entity.label == label]


def form_of(text):
    return Tables(text, readable(text)).form


@pytest.mark.parametrize("wrap", WRAPPINGS[:4], ids=["plain", "numbered", "quoted", "in JSON"])
@pytest.mark.parametrize("client", CLIENTS)
def test_what_real_clients_print_is_read(by_name, client, wrap):
    text = wrap(CLIENTS[client]).split(', "more"')[0]
    surnames = [readable(name).text.replace("''", "'") for name in masked(by_name, text, "SURNAME")]
    assert surnames == ["Quill", "O'Dare", "van der Mölen", "山田"]
    assert masked(by_name, text, "DATEOFBIRTH") == BIRTHS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffID;LAST NAME;DATE OF BIRTH\r\n1;Quill;{}\r\n;;\r\n\r\n2;Lind;{}",
        "Members,,,\nExported,2025-01-02,,\n,,,\n,Surname,DOB,\n,Quill,{},\n,Lind,{},\n",
        ",,surname,dob\n,,Quill,{}\n,,Lind,{}\n",
        "id, surname, dob\n1, Quill, {}\n2, Lind, {}\n",
        "```csv\n  id,dob,note\n  1,{}\n  2,{},late, again\n```",
        "Surname | DOB\n:-- | --:\nQuill \\| Lind | **{}**\nRoth | {}",
        "a.csv:1:id,dob\na.csv:2:1,{}\na.csv:3:2,{}",
        "ToolMessage(content='id,dob,fee\\n1,{},5\\n2,{},7', name='query')",
    ],
)
def test_a_table_as_people_paste_it(by_name, text):
    assert masked(by_name, text.format(*BIRTHS), "DATEOFBIRTH") == BIRTHS[:2]


def test_each_table_has_its_own_names_and_ends_with_its_rows(by_name):
    text = "See these: Kunde;Geburtsdatum\nA7;1.2.70\n\nid;order_date\n3;3.4.24\nThanks; Jo\n"
    assert by_name.redact(text).text == text.replace("1.2.70", "[DATEOFBIRTH_1]")


def test_without_a_header_a_column_follows_most_of_its_values():
    text = "".join(f"{n}|{name}|2{n}\n" for n, name in enumerate(["Quill", "Lind", "Roth", "Berg", "Roy", "Lamp"]))
    found = [Entity(at := text.index(name), at + 4, "SURNAME", name, 0.9) for name in ("Lind", "Roth", "Berg")]
    judged = Tables(text, readable(text)).judged(found, found)
    assert sorted(entity.text for entity in judged) == ["Berg", "Lamp", "Lind", "Quill", "Roth", "Roy"]


def test_json_stays_valid_with_a_table_in_a_string_and_with_records(by_name):
    def result(births, accounts):
        rows = [{"id": 1, "bankAccount": account} for account in accounts]
        return {"a": "id,dob\n" + "\n".join(f'1,"{birth}"' for birth in births), "b": json.dumps(rows), "c": "x,1"}

    redacted = by_name.redact(json.dumps(result(BIRTHS[:2], [4410027765, 4410027766, 4410027767]))).text
    assert json.loads(redacted) == result(["[DATEOFBIRTH_1]", "[DATEOFBIRTH_2]"], [f"[ACCOUNTNUM_{n}]" for n in "123"])


def test_the_model_reads_each_cell_after_its_name_and_all_that_is_no_cell():
    text = "id,Guest,paid_at\n1,Olu,2024-01-05\n-- ask Ines\n2,Bo,2024-01-06\nbye"
    assert form_of(text).split() == ["id,Guest,paid_at", "guest:", "Olu", "--", "ask", "Ines", "guest:", "Bo", "bye"]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("separator", ",;\t")
def test_random_tables_have_the_cells_that_the_csv_module_reads(by_name, separator, quoting):
    dice, stream = random.Random(0), io.StringIO()
    notes = ["".join(dice.choices(['"', ",", ";", "\n", "a ", "|", "7"], k=dice.randrange(6))) for _ in range(80)]
    rows = [[notes[2 * n], f"{n + 1}.1.1970", notes[2 * n + 1]] for n in range(40)]
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows([["title", "dob", "notes"], *rows])
    assert masked(by_name, stream.getvalue(), "DATEOFBIRTH") == [row[1] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "SELECT\n  first_name, last_name,\n  city, country,\n  fee, plan\nFROM members",
        "def add(\n    first_name, last_name\n):\n    return one, two\n",
        "type Member struct {\n\tSurname   string\n\tPassword  Secret\n\tPhone     Number\n}",
        "INSERT INTO members (last_name, password) VALUES (?, :hash), (NEW.name, '%s'), ('{name}', $2);",
        "| last_name | password |\n|---|---|\n| string | varchar |\n",
        "Password\n--------\nChoose a long one.\n",
        "Give your first name, last name, phone\nto the desk, please, today\n",
        '{"en": {"last_name": "Last name"}, "de": {"last_name": "Nachname"}, "a": [{}, {}]}',
    ],
)
def test_code_and_prose_are_not_masked_by_name(by_name, text):
    assert [entity.text for entity in by_name.detect(text) if entity.rule == "column"] == []


@pytest.mark.parametrize("client", ["psql", "mysql", "psql-csv", "pg_dump", "mysqldump", "sqlite-dump", "duckdb"])
def test_the_rest_of_a_table_is_read_under_its_open_heading(by_name, client):
    text = CLIENTS[client]
    cut = text.rindex("\n", 0, text.index(BIRTHS[-1])) + 1
    assert masked(by_name, open_heading(text[:cut]) + text[cut:], "DATEOFBIRTH")[-1] == BIRTHS[-1]


def test_a_harmless_name_is_not_shown_before_what_may_be_a_phone_number():
    form = form_of("order_id,due\nSO-4410,(415) 555-0188\n078-05-1120,soon\n")
    assert form.split("\n")[1:] == ["", "order_id: SO-4410", "(415) 555-0188", "", "078-05-1120", "due: soon", "", ""]


def test_long_names_over_short_cells_do_not_multiply_the_text():
    text = f"{'a' * 50}_name,{'b' * 50}_dob\n" + "x,y\n" * 2000
    assert len(text) < len(form_of(text)) < 4 * len(text)


@pytest.fixture
def own(bundle, tmp_path):
    (policy := tmp_path / "policy.toml").write_text(
        "[[rule]]\nlabel = 'NOTE'\ncolumns = ['Remark', '$.home']\nvalues = ['Juno']\n"
        "[allow]\ncolumns = ['product', 'staff[].lastName']\n"
    )
    return Detector(bundle, threshold=1, policy=policy)


def test_a_policy_keeps_a_column_or_masks_it_whole(own):
    conversation = Conversation(own)
    assert conversation.redact("Juno") == "[NOTE_1]"
    table = "Subject,PRODUCT,remark\nJuno broke,Juno,{}\nx,y,n/a\n"
    assert conversation.redact(table.format("all of it")) == table.format("[NOTE_2]").replace("Juno b", "[NOTE_1] b")


def test_a_path_means_the_same_in_a_text_and_in_a_record(own):
    def record(floor, name):
        product = {"by": name}  # what is below a column that is kept is not kept
        return {"home": {"floor": floor}, "x": {"home": "a"}, "staff": [{"last_name": "Juno"}], "product": product}

    expected = record("[NOTE_1]", "[NOTE_2]")
    assert json.loads(own.redact(json.dumps(record(3, "Juno"))).text) == expected
    assert [one.record for one in redact_records(own, [record("3", "Juno")])] == [expected]
