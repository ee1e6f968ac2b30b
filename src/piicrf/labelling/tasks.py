"""Label Studio's import format, and a labelling configuration to go with it. Its editor counts code points."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from piicrf.corpora.span_rows import UNSURE
from piicrf.labelling.texts import Row
from piicrf.spans import Span

_CONTROL, _OBJECT = "label", "text"
_CONFIGURATION = f"""\
<View>
  <Header size="5" value="A model wrote these labels. Add what it missed, and delete what is not personal data."/>
  <Header size="5" value="Where a span has several labels or {UNSURE}, select it and choose one."/>
  <Labels name="{_CONTROL}" toName="{_OBJECT}">
{{labels}}    <Label value="{UNSURE}" background="#999999"/>
  </Labels>
  <Text name="{_OBJECT}" value="$text"/>
</View>
"""


def configuration(types: Iterable[str]) -> str:
    return _CONFIGURATION.format(labels="".join(f'    <Label value="{name}"/>\n' for name in types))


def task_of(row: Row, spans: Sequence[Span], *, doubt: float, models: str, unmarked: Sequence[str]) -> dict[str, Any]:
    """The labels are a prediction, never an annotation. `unmarked` types may have been missed outside the spans."""
    results = [
        {
            "id": f"span{number}",
            "from_name": _CONTROL,
            "to_name": _OBJECT,
            "type": "labels",
            "value": {
                "start": span.start,
                "end": span.end,
                "text": row.text[span.start : span.end],
                "labels": [*span.types, *[UNSURE] * span.optional],
            },
        }
        for number, span in enumerate(spans, 1)
    ]
    return {
        "data": {"text": row.text, "id": row.id, "source": row.source},
        "meta": {"predictions": f"model-labelled by {models}, and not reviewed", "unmarked": list(unmarked)},
        "predictions": [{"model_version": models, "score": round(1 / (1 + doubt), 3), "result": results}],
    }


def write_tasks(stream: TextIO, tasks: Iterable[dict[str, Any]]) -> int:
    """A JSON list, with one task on each line. Returns their number."""
    count = 0
    stream.write("[")
    for count, task in enumerate(tasks, 1):
        stream.write(("\n" if count == 1 else ",\n") + json.dumps(task))
    stream.write("\n]\n")
    return count
