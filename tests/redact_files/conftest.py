import pytest

from piicrf.cli import main


@pytest.fixture
def redact(bundle, tmp_path, capsys):
    """Redact bytes or a text with the command. A failure gives its message, as a ValueError."""

    def run(content, kind, *flags):
        source, out = tmp_path / "in", tmp_path / "out"
        source.write_bytes(content if isinstance(content, bytes) else content.encode())
        if main(list(map(str, ["redact", "--bundle", bundle, "--format", kind, "--out", out, source, *flags]))):
            raise ValueError(capsys.readouterr().err)
        return out.read_bytes() if isinstance(content, bytes) else out.read_bytes().decode()

    return run


@pytest.fixture
def listed(tmp_path):
    """Flags that mask just these values and long numbers, so that the result does not rest on the tiny model."""
    policy = tmp_path / "policy.toml"
    policy.write_text("[[rule]]\nlabel = 'X'\nvalues = ['Hedda', 'Zoë', 'Bo Kim']\npattern = '\\d{7,}'\n", "utf-8")
    return "--policy", policy, "--types", "X"
