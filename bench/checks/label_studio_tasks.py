"""Check the output of `piicrf label` with Label Studio's own validator.

pip install label-studio-sdk        # in any environment; it needs OpenCV and pandas, so it is not in the dev extra
python bench/checks/label_studio_tasks.py tasks.json
"""

import argparse
import json
import sys
from pathlib import Path

from label_studio_sdk.label_interface import LabelInterface


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", type=Path, metavar="FILE")
    path = parser.parse_args().tasks
    interface = LabelInterface(path.with_suffix(".config.xml").read_text(encoding="utf-8"))
    interface.validate()
    tasks, spans = json.loads(path.read_bytes()), 0
    for number, task in enumerate(tasks, 1):
        # `validate_task` raises on any task with predictions, so it gets the data alone.
        is_valid = interface.validate_task({"data": task["data"]})
        if not (is_valid and all(map(interface.validate_prediction, task["predictions"]))):
            sys.exit(f"{path}: Label Studio refuses task {number}")
        spans += sum(len(prediction["result"]) for prediction in task["predictions"])
    print(f"the configuration and {len(tasks):,} tasks with {spans:,} spans are valid")


if __name__ == "__main__":
    main()
