"""What gets masked: counts by type, and the frequent values as a draft allow-list."""

import json
from collections import Counter
from collections.abc import Sequence

from piicrf.labelling.findings import Finding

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
    rows = [(label, count, texts[label]) for label, count in spans.most_common()]
    rows.append(("all", spans.total(), sum(map(bool, labels))))
    width = max(len("masked"), *(len(label) for label, _, _ in rows))
    lines = [f"{label:<{width}}{count:>10,}{holders:>10,}" for label, count, holders in rows]
    return "\n".join([f"{'masked':<{width}}{'spans':>10}{'texts':>10}", *lines])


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
