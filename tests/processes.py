import os
import subprocess
import sys
import textwrap


def run_python(code, **environment):
    """What some code prints in a process of its own."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=200,
        env=os.environ | {name: str(value) for name, value in environment.items()},
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
