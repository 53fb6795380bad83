"""What Linux knows about a process."""

import os
import re
from pathlib import Path


def processor_seconds(pid: int) -> float:
    """Return the time that the living threads have spent running, which is finer than the process's own ticks."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def megabytes(pid: int, field: str = "VmRSS") -> float:
    """Return the resident memory, or with "VmHWM" its peak."""
    match = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else 0.0


def open_files(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))
