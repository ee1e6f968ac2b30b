"""An e-mail as one part. Its headers and texts are decoded, and a new message is made of them alone."""

import email.errors
import email.policy
import hashlib
import quopri
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from email.headerregistry import Address
from email.message import EmailMessage
from pathlib import Path
from typing import IO, Any

from piicrf.corpora.text_files import open_bytes
from piicrf.errors import PiicrfError
from piicrf.policy.column_names import plain
from piicrf.redact_files.parts import Field, Part, spliced

MAX_MAIL_BYTES = 100_000_000
_MAX_HEADER_CHARACTERS = 100_000

_SEARCHED = re.compile(r"text/(?:plain|html|csv|tab-separated-values|markdown|xml)|application/(?:json|xml)")
# The new message gets its own content headers, and a signature or a key would identify the old one.
_LEFT_OUT = re.compile(r"content-.*|mime-version|.*-signature|arc-.*|autocrypt.*|face|x-face")
_THREAD = ("message-id", "in-reply-to", "references", "resent-message-id")
_NOT_ENCODED = ("", "7bit", "8bit", "binary")
# After one of these, encoded text would be searched as it is written.
_FATAL_DEFECTS = (
    email.errors.MissingHeaderBodySeparatorDefect,
    email.errors.NoBoundaryInMultipartDefect,
    email.errors.StartBoundaryNotFoundDefect,
    email.errors.InvalidBase64LengthDefect,
)
_NO_DOMAIN = "redacted.invalid"

Fill = Callable[[EmailMessage], None]


class MailDocument:
    def __init__(self, path: Path | None, encoding: str | None) -> None:
        self.dropped = 0  # attachments that cannot be searched
        self._path, self._name, self._encoding = path, str(path or "standard input"), encoding or "utf-8"
        self._fields: list[Field] = []

    def parts(self) -> Iterator[Part]:
        with open_bytes(self._path) as stream, self._refusing():
            content = stream.read(MAX_MAIL_BYTES + 1).removeprefix(b"\xef\xbb\xbf").lstrip()
            if len(content) > MAX_MAIL_BYTES:
                raise PiicrfError(
                    f"{self._name}: the message has more than {MAX_MAIL_BYTES:,} bytes; remove attachments"
                )
            self._policy = email.policy.default.clone(linesep="\r\n" if b"\r\n" in content[:1000] else "\n")
            fill = self._message(email.message_from_bytes(re.sub(rb"\r\n?", b"\n", content), policy=self._policy))
        fields, self._fields = self._fields, []
        yield Part("", fields, 1, 1, rebuild=lambda: self._made(fill), file=self._name, share_read=1)

    def write(self, parts: Iterable[Part], sink: IO[bytes]) -> None:
        for part in parts:
            with self._refusing():
                content = part.rebuild().as_bytes()
            sink.write(content)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except PiicrfError:
            raise
        except Exception:  # the library raises many kinds, and their messages quote the text
            raise PiicrfError(f"{self._name}: this is no e-mail, or it is damaged; export it again") from None

    def _made(self, fill: Fill) -> EmailMessage:
        fill(message := EmailMessage(self._policy))
        return message

    def _field(self, key: str, text: str) -> Callable[[], str]:
        self._fields.append(field := Field((key,) if key else (), text))
        return lambda: spliced(text, [field])

    def _message(self, message: Any) -> Fill:
        """Collects the fields, and returns the function that fills a new message with them."""
        headers = [
            (name, self._header(name, self._policy.header_fetch_parse(name, self._header_text(raw))))
            for name, raw in message.raw_items()
            if not _LEFT_OUT.fullmatch(name.lower())
        ]
        body = self._body(message) or (lambda new: new.set_content(""))
        if any(isinstance(defect, _FATAL_DEFECTS) for defect in message.defects):
            raise ValueError

        def fill(new: EmailMessage) -> None:
            for name, value in headers:
                new.set_raw(name, self._policy.header_factory(name, value()))
            body(new)

        return fill

    def _header_text(self, raw: str) -> str:
        if len(raw) > _MAX_HEADER_CHARACTERS:
            raise PiicrfError(f"{self._name}: a header has more than {_MAX_HEADER_CHARACTERS:,} characters; shorten it")
        return self._decoded(raw.encode("ascii", "surrogateescape"), None)

    def _header(self, name: str, header: Any) -> Callable[[], Any]:
        if name.lower() in _THREAD:  # an id may hold a login or a host, and its hash keeps a thread together
            return lambda: " ".join(f"<{_digest(each)}@{_NO_DOMAIN}>" for each in re.findall(r"[^\s<>,]+", header))
        if getattr(header, "datetime", None):
            return lambda: header.datetime
        if not getattr(header, "addresses", None):
            return self._field(plain(name), " ".join(header.split()))
        people = [
            (self._field(plain(name), " ".join(each.display_name.split())), self._field("email", each.addr_spec))
            for each in header.addresses
        ]
        return lambda: [_address(person(), address()) for person, address in people]

    def _body(self, message: Any) -> Fill | None:
        """None for what cannot be searched."""
        kind, subtype = message.get_content_type(), message.get_content_subtype()
        transfer = str(message.get("content-transfer-encoding", "")).strip().lower()
        if kind == "message/rfc822" and transfer in _NOT_ENCODED:
            inner = self._message(message.get_payload(0))
            return lambda new: new.set_content(self._made(inner))
        if kind.startswith("multipart/") and message.is_multipart():
            return self._multipart(message, subtype if subtype in ("alternative", "related") else "mixed")
        if not _SEARCHED.fullmatch(kind) or transfer not in (*_NOT_ENCODED, "quoted-printable", "base64"):
            self.dropped += 1
            return None
        filename = self._field("file", " ".join((message.get_filename() or "").split()))
        text = self._field("", self._decoded(_content(message, transfer), message.get_content_charset()))
        disposition = "attachment" if message.is_attachment() else None

        def fill(new: EmailMessage) -> None:
            new.set_content(text(), subtype, disposition=disposition, filename=filename() or None)
            new.set_type(kind)

        return fill

    def _multipart(self, message: Any, subtype: str) -> Fill | None:
        children = [body for child in message.get_payload() if (body := self._body(child))]
        if any(isinstance(defect, _FATAL_DEFECTS) for child in message.get_payload() for defect in child.defects):
            raise ValueError
        boundary = f"={_digest(message.get_boundary())}"  # the library would draw a random one

        def fill(new: EmailMessage) -> None:
            new["MIME-Version"] = "1.0"
            new.add_header("Content-Type", f"multipart/{subtype}", boundary=boundary)
            new.set_payload([self._made(child) for child in children])

        return fill if children else None

    def _decoded(self, content: bytes, charset: str | None) -> str:
        try:
            return content.decode(self._encoding if charset in (None, "us-ascii") else str(charset))
        except (UnicodeError, LookupError):
            raise PiicrfError(
                f"{self._name}: a text is not in the character set that the message names; "
                "if it names none, give --encoding, such as cp1252"
            ) from None


def _content(message: Any, transfer: str) -> bytes:
    """The library minds white space at the ends of lines, which a mail server may add (RFC 2045, section 6.7)."""
    del message["content-transfer-encoding"]
    if transfer == "base64":
        message["content-transfer-encoding"] = transfer
    content: bytes = message.get_payload(decode=True)
    if transfer == "quoted-printable":
        return quopri.decodestring(b"\n".join(line.rstrip() for line in content.split(b"\n")))
    return content


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _address(person: str, address: str) -> Address:
    """A placeholder is no address, so it becomes the login of one."""
    if re.fullmatch(r"[\w.+'-]+@[\w.-]+", address, re.ASCII):
        return Address(person, *address.split("@"))
    return Address(person, address.encode("ascii", "backslashreplace").decode(), _NO_DOMAIN)
