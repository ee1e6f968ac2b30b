"""An e-mail is decoded, masked, and still a message."""

import email.policy
from email.message import EmailMessage

import pytest


def parsed(content):
    message = email.message_from_bytes(content, policy=email.policy.strict)
    assert not any(header.defects for part in message.walk() for header in part.values())
    return message


def letter(cte="quoted-printable", charset="utf-8"):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <5550123456@example.org>", "Grüße an Hedda"
    message["Date"], message["Message-ID"] = "Tue, 05 Mar 2024 10:00:00 +0100", "<1.Hedda@example.org>"
    message["DKIM-Signature"] = "v=1; b=abc"
    message.set_content("Bitte Zoë anrufen.\n", cte=cte, charset=charset)
    return message


@pytest.mark.parametrize(("cte", "charset"), [("quoted-printable", "utf-8"), ("base64", "cp1252"), ("8bit", "latin-1")])
def test_headers_and_bodies_are_decoded(redact, listed, cte, charset):
    result = parsed(redact(letter(cte, charset).as_bytes(), "eml", *listed))
    (sender,) = result["From"].addresses
    assert (sender.display_name, sender.domain) == ("[X_1]", "redacted.invalid") and "555" not in sender.username
    assert (result["Subject"], result["Date"]) == ("Grüße an [X_3]", letter()["Date"])
    assert result.get_content() == "Bitte [X_1] anrufen.\n"
    assert "DKIM-Signature" not in result and "Hedda" not in result.as_string()


def test_attachments_are_searched_or_dropped_and_counted(redact, listed, capsys):
    message = letter()
    message["In-Reply-To"] = message["Message-ID"]
    message.add_alternative("<p>Zo&euml;</p>", subtype="html")
    message.add_attachment("guest\nHedda\n", subtype="csv", filename="Hedda.csv", cte="base64")
    message.add_attachment(b"%PDF Hedda", "application", "pdf", filename="a.pdf")
    message.add_attachment(letter("base64"))
    content = redact(message.as_bytes(policy=email.policy.SMTP), "eml", *listed)
    assert "attachments dropped, because they cannot be searched: 1" in capsys.readouterr().err
    result = parsed(content)
    texts = [(part.get_content_subtype(), part.get_content()) for part in result.walk() if not part.is_multipart()]
    assert [kind for kind, _ in texts] == ["plain", "html", "csv", "plain"]
    assert all("[X_" in text and "Zo" not in text for _, text in texts) and b"Hedda" not in content
    assert result["In-Reply-To"] == result["Message-ID"]
    assert content == redact(message.as_bytes(policy=email.policy.SMTP), "eml", *listed)
    assert content.count(b"\n") == content.count(b"\r\n")


@pytest.mark.parametrize("end", [b"\r", b"\r\n", b"  \n"])
def test_a_word_that_is_wrapped_is_found_with_any_line_end(redact, listed, end):
    content = b"Content-Transfer-Encoding: Quoted-Printable~" + end.strip(b" ") + b"to Hed=~da~"
    assert parsed(redact(content.replace(b"~", end), "eml", *listed)).get_content().strip() == "to [X_1]"


def test_a_message_that_names_no_character_set_takes_the_flag_s(redact, listed):
    content = "Subject: Zoë\n\nZoë\n".encode("cp1252")
    with pytest.raises(ValueError, match="--encoding"):
        redact(content, "eml")
    result = parsed(redact(content, "eml", *listed, "--encoding", "cp1252"))
    assert (result["Subject"], result.get_content()) == ("[X_1]", "[X_1]\n")


@pytest.mark.parametrize(
    "content",
    [
        b"A title\nContent-Transfer-Encoding: base64\n\nSGVkZGE=\n",
        b"Content-Type: multipart/mixed; boundary=a\n\n--b\nContent-Transfer-Encoding: base64\n\nSGVkZGE=\n",
        b"Content-Transfer-Encoding: base64\n\nSGVkZGEgS\n",
    ],
)
def test_a_message_whose_text_would_stay_encoded_is_refused(redact, content):
    with pytest.raises(ValueError, match="no e-mail, or it is damaged"):
        redact(content, "eml")
