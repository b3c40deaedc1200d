"""Keeps Parquet files through pyarrow, and prints what it saw as JSON. Arguments: ENDPOINT BUCKET"""

import json
import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

endpoint, bucket = sys.argv[1:]
s3 = fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1")


def write(path, rows):
    table = pa.table({"id": range(rows), "blob": [os.urandom(2**20) for _ in range(rows)]})
    pq.write_table(table, f"{bucket}/{path}", filesystem=s3, row_group_size=4)
    return table


s3.create_dir(f"{bucket}/sales/day=june 1")
table = write("sales/day=june 1/_temporary", 12)
s3.move(f"{bucket}/sales/day=june 1/_temporary", f"{bucket}/sales/day=june 1/a+b.parquet")
write("scratch/small.parquet", 1)
s3.delete_dir(f"{bucket}/scratch")

parquet = pq.ParquetFile(f"{bucket}/sales/day=june 1/a+b.parquet", filesystem=s3)
seen = {
    "ids": parquet.read_row_group(1, columns=["id"])["id"].to_pylist(),
    "isEqual": parquet.read().equals(table),
    "entries": {info.path: info.type.name for info in s3.get_file_info(fs.FileSelector(bucket, recursive=True))},
}
try:
    s3.copy_file(f"{bucket}/sales/day=june 1/a+b.parquet", f"{bucket}/second")
    s3.copy_file(f"{bucket}/sales/day=june 1/a+b.parquet", f"{bucket}/third")
except OSError as error:
    seen["refusal"] = str(error)
print(json.dumps(seen))
