import subprocess
import sys
from pathlib import Path


def test_imports_follow_the_pipeline():
    """The contracts are in pyproject.toml."""
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0 and "2 kept, 0 broken" in result.stdout, result.stdout
