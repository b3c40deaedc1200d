"""Uses the bucket "files" through boto3 with its defaults, and prints what it saw as JSON."""

import io
import json
import os
import sys

import boto3
from botocore.exceptions import ClientError

MiB = 2**20
endpoint, *names = sys.argv[1:]
s3 = boto3.client("s3", endpoint_url=endpoint)

payload_forms = set()


def note_payload_form(request, **_):
    form = request.headers["x-amz-content-sha256"].decode()
    payload_forms.add("SHA-256" if len(form) == 64 else form)


for operation in ("PutObject", "UploadPart"):
    s3.meta.events.register(f"before-send.s3.{operation}", note_payload_form)

contents = {name: os.urandom(index * 20_000) for index, name in enumerate(names)}
for name, content in contents.items():
    s3.put_object(Bucket="files", Key=name, Body=content)
contents["multipart"] = os.urandom(17 * MiB)
s3.upload_fileobj(io.BytesIO(contents["multipart"]), "files", "multipart")

pages = s3.get_paginator("list_objects_v2").paginate(Bucket="files", PaginationConfig={"PageSize": 4})
listed = list(pages.search("Contents[].Key"))


def download(name):
    into = io.BytesIO()
    s3.download_fileobj("files", name, into)
    return into.getvalue()


intact = [name for name in listed if download(name) == contents[name]]

refusal = None
try:
    s3.put_object(Bucket="files", Key="too-large", Body=bytes(4 * MiB))
except ClientError as error:
    refusal = {**error.response["Error"], "retries": error.response["ResponseMetadata"]["RetryAttempts"]}

s3.delete_objects(Bucket="files", Delete={"Objects": [{"Key": name} for name in names]})

seen = {
    "sendsChecksums": hasattr(s3.meta.config, "request_checksum_calculation"),
    "payloadForms": sorted(payload_forms),
    "intact": intact,
    "refusal": refusal,
}
print(json.dumps(seen))
