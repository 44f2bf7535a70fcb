"""Run every case against the stand-in at the URL given, several at once as the real tests do."""

import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

from . import rules
from .client import Client


def passes(name: str) -> bool:
    try:
        getattr(rules, name)(Client(sys.argv[1]))
    except Exception:
        print(f"FAILED {name}\n{traceback.format_exc()}", file=sys.stderr)
        return False
    return True


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: tests/standins/selftest URL")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(passes, [name for name in vars(rules) if name.startswith("test_")]))
    print(f"standins: {sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
