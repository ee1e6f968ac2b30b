"""Run the Spark recipe of docs/files.md with PySpark in local mode, and compare its rows with the command's.

pip install pyspark pandas ".[parquet,standin]"    # in any environment; Spark needs Java 17
python bench/checks/spark.py --bundle build/bundle
"""

import argparse
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as arrow
from faker import Faker
from pyarrow import parquet

PAGE = Path(__file__).parents[2] / "docs/files.md"
FILES, ROWS = 2, 210  # more rows than are judged at once


def write_tickets(folder: Path) -> None:
    faker = Faker()
    faker.seed_instance(0)
    folder.mkdir()
    for number in range(FILES):
        rows = [
            {
                "id": number * ROWS + row,
                "last_name": (name := faker.last_name()),
                "dob": faker.date_between(date(1950, 1, 1), date(2000, 1, 1)),
                "total": None if row % 7 else row / 4,
                "messages": [{"role": "user", "content": f"This is {name}. Please write to {faker.free_email()}."}],
            }
            for row in range(ROWS)
        ]
        parquet.write_table(arrow.Table.from_pylist(rows), folder / f"part-{number}.parquet")


def rows_in(folder: str) -> list[dict[str, object]]:
    return sorted(parquet.read_table(folder).to_pylist(), key=lambda row: row["id"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bundle", type=Path, default=Path("build/bundle"), metavar="DIR")
    bundle = parser.parse_args().bundle.resolve()
    (recipe,) = re.findall(r"(?s)<!-- run by bench/checks/spark.py -->\n```python\n(.*?)```", PAGE.read_text())
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("build").mkdir()
        Path("build/bundle").symlink_to(bundle)
        Path("key").write_text(os.urandom(32).hex() + "\n")
        Path("recipe.py").write_text(recipe)
        write_tickets(Path("tickets"))
        local = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
        local["PYSPARK_SUBMIT_ARGS"] = f"--master local[{FILES}] --conf spark.ui.enabled=false pyspark-shell"
        subprocess.run([sys.executable, "recipe.py"], env=os.environ | local, check=True)
        flags = ["--style", "standin", "--key-file", "key", "tickets", "--out", "by-command"]
        subprocess.run([Path(sys.executable).with_name("piicrf"), "redact", *flags], check=True)
        originals, by_spark, by_command = map(rows_in, ("tickets", "clean-tickets", "by-command"))
    if by_spark != by_command:
        sys.exit("Spark and the command gave different rows")
    if any(old["last_name"] == new["last_name"] for old, new in zip(originals, by_spark, strict=True)):
        sys.exit("a name was not masked")
    print(f"Spark and the command gave the same {len(by_spark):,} rows")


if __name__ == "__main__":
    main()
