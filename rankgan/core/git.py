"""Asking git a question whose answer a command can do without, and knowing its conflicts."""

import re
import subprocess
from pathlib import Path


def ask_git(*arguments: str, folder: Path = Path()) -> str:
    """What it prints, or nothing if it cannot say."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.decode("utf-8-sig", errors="replace")


def has_conflicts(text: str) -> bool:
    return bool(re.search(r"(?m)^<{7} ", text))
