"""The built-in rules, the personal policy, and the user's own."""

import json
import random
import shutil
from pathlib import Path

import marked
import pytest
import rule_goldens

from piicrf import Detector, PiicrfError, Policy
from piicrf.masking.masker import Masker
from piicrf.policy.selection import Selection
from piicrf.text.view import readable

PERSONAL = Policy.load("personal")


@pytest.fixture(scope="module")
def detector(bundle):
    return Detector(bundle)


def places(entities):
    return [(entity.start, entity.end, entity.label) for entity in entities]


@pytest.mark.parametrize("line", marked.lines("rule_cases.txt"))
def test_the_rules_find_what_is_marked_and_nothing_else(line):
    text, _, masked = marked.parse(line)
    assert places(rule_goldens.select(text, [], PERSONAL, repeats=False)) == masked


@pytest.mark.parametrize("line", marked.lines("personal_cases.txt"))
def test_the_personal_policy_masks_what_points_to_a_private_person(line):
    text, mentions, masked = marked.parse(line)
    assert places(rule_goldens.select(text, mentions, PERSONAL)) == masked


@pytest.mark.parametrize("line", rule_goldens.OWN_CASES)
def test_a_policy_file_adds_and_allows(line):
    text, mentions, masked = marked.parse(line)
    found = rule_goldens.select(text, [] if "\\" in text else mentions, rule_goldens.load(rule_goldens.OWN_POLICY))
    assert places(found) == masked


@pytest.mark.parametrize("source", rule_goldens.BAD_POLICIES)
def test_a_bad_file_is_refused_with_its_line_and_without_its_values(source):
    line = source[: source.index("# here")].count("\n") + 1
    with pytest.raises(PiicrfError, match=f"policy.toml, line {line}: ") as refusal:
        rule_goldens.load(source)
    assert "secret" not in str(refusal.value)


def test_an_unknown_policy_or_left_out_type_is_refused(detector):
    with pytest.raises(PiicrfError, match="name broad, personal or a TOML file"):
        detector.detect("", policy="persnal")
    with pytest.raises(PiicrfError, match="line 2: .* CITIES"):
        detector.detect("", policy=rule_goldens.load('\ufeff[allow]\ntypes = ["CITIES"]'))


def test_a_finding_names_its_rule(detector):
    text = "ines@example.org from 203.0.113.57 has EMP-204817 on Bluefin"
    found = detector.detect(text, threshold=1, policy=rule_goldens.load(rule_goldens.OWN_POLICY))
    assert [entity.rule for entity in found] == ["email", "policy:4", "policy:12"]
    assert [entity.rule for entity in detector.detect(text, threshold=1, types=["IPADDRESS"])] == ["ipv4"]
    assert {entity.rule for entity in detector.detect("Hi, I am Maria Keller.")} == {""}


@pytest.mark.parametrize(("policy", "name"), [("personal", []), ("broad", ["Marie", "Curie"])])
def test_the_detector_s_file_stays_in_force_under_a_call_s_policy(bundle, policy, name):
    detector = Detector(bundle, policy=rule_goldens.load(rule_goldens.OWN_POLICY))
    text, mentions, _ = marked.parse("«FIRSTNAME|Marie» «SURNAME|Curie» has EMP-204817 and B-7 on 203.0.113.57")
    found = rule_goldens.select(text, mentions, detector.selection(policy=policy).policy)
    assert [entity.text for entity in found] == [*name, "EMP-204817"]
    own = rule_goldens.load(f"base = '{policy}'\n[[rule]]\nlabel = 'BADGE'\npattern = 'B-7'")
    assert [entity.text for entity in detector.detect(text, threshold=1, policy=own)] == ["EMP-204817", "B-7"]


def test_broad_masks_all_that_personal_masks():
    rng = random.Random(5)
    cases = [marked.parse(line)[0] for name in ("rule_cases.txt", "personal_cases.txt") for line in marked.lines(name)]
    labels = set()
    for _ in range(150):
        text = rng.choice([" ", "\n"]).join([*rng.sample(cases, 2), rule_goldens.awkward_text(rng)])
        text = rng.choice([text, json.dumps({"a": text})])
        mentions = rule_goldens.wild_mentions(rng, readable(text).text)
        personal, broad = (rule_goldens.select(text, mentions, policy) for policy in (PERSONAL, Policy()))
        assert masked_letters(text, personal) <= masked_letters(text, broad)
        labels |= {entity.label for entity in personal}
    assert labels >= {"IPADDRESS", "MACADDRESS", "PIN", "ACCOUNTNUM"}


def masked_letters(text, entities):
    return {at for entity in entities for at in range(entity.start, entity.end) if text[at].isalnum()}


def test_a_policy_file_of_an_earlier_release_means_what_it_did():
    text, mentions, masked = marked.parse(
        "«EMPLOYEEID|EMP-204817», ‹AGE|41›, has locker «LOCKER|31» for «PROJECT|red kite» at "
        "‹COMPANYNAME|Nordlicht Bikes›. See ‹URL|https://docs.example.com/u/ines› from 203.0.113.57"
    )
    policy = Policy.load(Path(__file__).parents[1] / "fixtures" / "policy.toml")
    assert places(rule_goldens.select(text, mentions, policy)) == masked


def test_a_secret_is_masked_elsewhere_unless_it_is_a_common_word():
    for password, count in ("gooseberry", 2), ("postgres", 1):
        assert len(rule_goldens.select(f"DB_PASS={password}\nrun {password}", [], PERSONAL)) == count


def test_a_name_is_carried_into_file_names_but_not_into_code():
    text, mentions, _ = marked.parse(rule_goldens.FILE_NAMES)
    assert [entity.text for entity in rule_goldens.select(text, mentions, PERSONAL)] == ["Brandt", "brandt"]
    masker = Masker(Selection())
    masker.learn(text, mentions)
    assert [entity.text for entity in masker.spans("open BRANDT2031.pdf as brandt_file", [])] == ["BRANDT"]


def test_an_allowed_value_covers_its_spans():
    text, mentions, _ = marked.parse("«FIRSTNAME|Ines» «SURNAME|Brandt» and «FIRSTNAME|Ines»")
    assert places(rule_goldens.select(text, mentions, Policy(), allow=["Ines Brandt"])) == [(16, 20, "FIRSTNAME")]


def test_the_public_signal_of_a_stored_bundle_is_ignored(bundle, tmp_path):
    manifest = shutil.copytree(bundle, tmp_path / "bundle") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"public_threshold": -1000}))
    found = Detector(manifest.parent).detect("Hi, I am Maria Keller.", policy="personal")
    assert found and found == Detector(bundle).detect("Hi, I am Maria Keller.")


def test_a_character_of_a_newer_unicode_does_not_hide_a_repeat():
    text, mentions, _ = marked.parse("«FIRSTNAME|Ines» Ines\U00031351 Ines님")
    assert len(rule_goldens.select(text, mentions, Policy())) == 3


def test_a_value_in_an_escaped_string_is_masked_without_its_escapes(detector):
    redaction = detector.redact(json.dumps({"body": "Email:\nines@example.org\t"}), threshold=1)
    assert json.loads(redaction.text) == {"body": "Email:\n[EMAIL_1]\t"}
