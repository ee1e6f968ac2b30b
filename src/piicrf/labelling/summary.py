"""What gets masked: counts by type, and the frequent values as a draft allow-list."""

import json
from collections import Counter
from collections.abc import Sequence

from piicrf.labelling.findings import Finding
from piicrf.terminal import aligned

_MOST_VALUES = 200
_DRAFT = """\
# A draft policy, with the values that were masked in the most texts. They may be personal data.
# Remove the # before each harmless value, delete the other lines, and give this file to --policy.
base = "{base}"

[allow]
values = [
{lines}]
"""


def counts_by_type(findings: Sequence[Sequence[Finding]]) -> str:
    """A table of each text's masked spans, without their values."""
    labels = [[finding.label for finding in found if finding.is_masked] for found in findings]
    spans = Counter(label for own in labels for label in own)
    texts = Counter(label for own in labels for label in set(own))
    rows = [[label, f"{count:,}", f"{texts[label]:,}"] for label, count in spans.most_common()]
    return aligned([["masked", "spans", "texts"], *rows, ["all", f"{spans.total():,}", f"{sum(map(bool, labels)):,}"]])


def draft_allow_list(texts: Sequence[str], findings: Sequence[Sequence[Finding]], base: str) -> str:
    """A policy file. Every value is commented out, so it lets nothing through until someone has read it."""
    holders: Counter[str] = Counter()
    labels: dict[str, str] = {}
    for text, found in zip(texts, findings, strict=True):
        own = {text[finding.start : finding.end]: finding.label for finding in found if finding.is_masked}
        holders.update(own.keys())
        labels |= own
    lines = (
        f"    # {_toml_string(value)},  # {labels[value]}, in {count:,} texts\n"
        for value, count in holders.most_common(_MOST_VALUES)
        if count > 1
    )
    return _DRAFT.format(base=base, lines="".join(lines))


def _toml_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
