"""count_rows.py DIR: print how many rows the Avro and Parquet files that bigquery-sink kept there hold."""

import sys
from pathlib import Path

import fastavro
import pyarrow.parquet


def count_rows(path: Path) -> int:
    """Decompresses everything, so that a damaged file is an error."""
    with path.open("rb") as file:
        if file.peek(4).startswith(b"PAR1"):
            return sum(batch.num_rows for batch in pyarrow.parquet.ParquetFile(file).iter_batches())
        return sum(block.num_records for block in fastavro.block_reader(file))


if __name__ == "__main__":
    print(sum(count_rows(path) for path in Path(sys.argv[1]).iterdir()))
