"""Label Studio tasks, with relations as coreference clusters."""

from typing import Any

from piicrf.corpora.offsets import Claim, offset_of, to_code_points, value_of
from piicrf.corpora.rows import BadRow, Draft, Mark, fields_of, first_of, list_of, text_of
from piicrf.corpora.span_rows import TEXT_FIELDS, label_of
from piicrf.spans import Mention


def is_task(row: dict[str, Any]) -> bool:
    """A task, or an annotation that holds its task, as cloud storage gets them."""
    if any(name in row for name in TEXT_FIELDS):
        return False
    return isinstance(row.get("data"), dict) or (isinstance(row.get("task"), dict) and "result" in row)


def read_task(task: dict[str, Any]) -> Draft:
    """The task's text, with the spans of one annotation or else of one prediction."""
    if "result" in task and "task" in task:
        task = {**fields_of(task["task"], "task"), "annotations": [task]}
    draft = Draft(_text(fields_of(task.get("data"), "data")))
    results = [fields_of(result, "a result") for result in _results(task, draft)]
    regions: list[tuple[str, Claim, Any]] = []
    for result in results:
        value = fields_of(result.get("value", {}), "a result's value")
        if "labels" in value or "start" in value:
            claim = Claim(offset_of(value.get("start")), offset_of(value.get("end")), value_of(value.get("text")))
            # A per-region comment or rating repeats the offsets of its region.
            if "labels" in value or "taxonomy" in value or result.get("type", "labels") == "labels":
                regions.append((str(result.get("id")), claim, value.get("labels")))
    if regions and not any(claim.value for _, claim, _ in regions) and max(draft.text, default="") > "\uffff":
        draft.notes.append("with emoji and no value.text to check offsets against, read as code points")
    offsets = to_code_points(draft.text, [claim for _, claim, _ in regions], draft.notes)
    mentions: dict[str, Mention] = {}
    for (identifier, _, labels), place in zip(regions, offsets, strict=True):
        mentions[identifier] = place
        draft.marks.append(Mark(*place, label_of(labels)))
    draft.clusters = _clusters([result for result in results if "from_id" in result], mentions, draft)
    return draft


def _text(data: dict[str, Any]) -> str:
    text = first_of(data, TEXT_FIELDS)
    if text is None:
        strings = [value for value in data.values() if isinstance(value, str)]
        if len(strings) != 1:
            raise BadRow("the task has no data.text; give the labelled field that name")
        text = strings[0]
    return text_of(text)


def _results(task: dict[str, Any], draft: Draft) -> list[Any]:
    for name in ("annotations", "completions", "predictions"):
        # An export lists a task's predictions by their ids alone.
        listed = [version for version in list_of(task.get(name), name) if type(version) is not int]
        versions = [fields_of(version, f"each of {name}") for version in listed]
        versions = [version for version in versions if not version.get("was_cancelled")]
        versions = [version for version in versions if version.get("ground_truth")] or versions
        if versions:
            if len(versions) > 1:
                draft.notes.append(f"with several {name}, of which the last is used")
            if name == "predictions":
                _note_prediction(task, draft)
            return list_of(versions[-1].get("result"), "result")
    draft.annotated = False
    draft.notes.append("with no annotation or prediction, read with every type unmarked")
    return []


def _note_prediction(task: dict[str, Any], draft: Draft) -> None:
    """`piicrf label` lists the types that its models may have missed. A reviewer's annotation is complete."""
    draft.notes.append("with a model's predictions that no person has reviewed, read as the labels")
    if isinstance(meta := task.get("meta"), dict):
        draft.unmarked = tuple(map(str, list_of(meta.get("unmarked"), "meta.unmarked")))


def _clusters(relations: list[dict[str, Any]], mentions: dict[str, Mention], draft: Draft) -> list[list[Mention]]:
    """The connected parts of the relation graph."""
    neighbours: dict[Mention, list[Mention]] = {}
    for relation in relations:
        one, other = mentions.get(str(relation["from_id"])), mentions.get(str(relation.get("to_id")))
        if one is None or other is None:
            draft.notes.append("with a relation to a missing span, left out")
        else:
            neighbours.setdefault(one, []).append(other)
            neighbours.setdefault(other, []).append(one)
    clusters = []
    while neighbours:
        first, waiting = neighbours.popitem()
        cluster = [first]
        while waiting:
            if (mention := waiting.pop()) in neighbours:
                cluster.append(mention)
                waiting += neighbours.pop(mention)
        clusters.append(cluster)
    return clusters
