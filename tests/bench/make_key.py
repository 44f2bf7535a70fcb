"""make_key.py ORIGIN: print a service-account key whose tokens come from ORIGIN/token."""

import json
import sys

from bigquery.keys import Key

if __name__ == "__main__":
    print(json.dumps(Key().file("bench", "bench@bench.iam.gserviceaccount.com", sys.argv[1])))
