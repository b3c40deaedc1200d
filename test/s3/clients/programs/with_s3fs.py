"""Keeps files through s3fs, and prints what it saw as JSON. Arguments: ENDPOINT BUCKET"""

import json
import os
import sys

import s3fs

endpoint, bucket = sys.argv[1:]
s3 = s3fs.S3FileSystem(client_kwargs={"endpoint_url": endpoint, "region_name": "us-east-1"})
block = os.urandom(6 * 2**20)

with s3.open(f"{bucket}/logs/draft", "wb", block_size=5 * 2**20) as file:
    file.write(block)
    file.write(block)
with s3.open(f"{bucket}/logs/draft", "ab") as file:
    file.write(b"the end")
s3.mv(f"{bucket}/logs/draft", f"{bucket}/logs/june 1+2")
s3.touch(f"{bucket}/logs/empty")

seen = {
    "isEqual": s3.cat(f"{bucket}/logs/june 1+2") == block + block + b"the end",
    "tail": s3.tail(f"{bucket}/logs/june 1+2", 7).decode(),
    "files": s3.find(bucket),
}
try:
    s3.copy(f"{bucket}/logs/june 1+2", f"{bucket}/second")
    s3.copy(f"{bucket}/logs/june 1+2", f"{bucket}/third")
except OSError as error:
    seen["refusal"] = str(error)
print(json.dumps(seen))
