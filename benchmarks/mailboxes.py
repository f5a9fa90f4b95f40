"""CPU time and peak memory of reading mail from files, folders or standard input, on Linux."""

import argparse
import re
import time
from pathlib import Path

from hamwise.sources import Found, find_messages


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mailboxes", description=__doc__)
    parser.add_argument("paths", nargs="+", help="`-` is standard input")
    paths = parser.parse_args().paths
    started = time.process_time()
    count = sum(isinstance(one, Found) for one in find_messages(paths))
    seconds = time.process_time() - started
    if not count:
        parser.error("found no messages")
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(
        f"{count:,} messages: {seconds:.1f} s of CPU, {1e6 * seconds / count:.0f} µs each, "
        f"{int(kilobytes) / 1000:.0f} MB resident at peak"
    )


if __name__ == "__main__":
    main()
