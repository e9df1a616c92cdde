"""Under libfaketime 0.9.10, the system call behind Python's `time.sleep` fails, so services sleep by another."""

import select
import time

time.sleep = lambda seconds: select.select([], [], [], seconds) and None
