// Virtual-hosted addresses.
import { createHmac } from "node:crypto";
import { Agent } from "node:http";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { createPresignedPost } from "@aws-sdk/s3-presigned-post";
import { getSignedUrl } from "@aws-sdk/s3-request-presigner";
import { expect, test } from "vitest";
import { parseSettings } from "../../src/base/settings.ts";
import { bucketInHost } from "../../src/s3/hosts.ts";
import { newDeployment } from "../support/deployment.ts";
import { CLOSING, FORM_TYPE, openingOf } from "../support/forms.ts";
import { s3Client } from "../support/gateway.ts";
import { sendTo } from "../support/wire.ts";
import { Bucket, OBJECT, setUp } from "./set-up.ts";

test("a host names a bucket only under a listed domain", () => {
  const find = bucketInHost(
    parseSettings({ domains: "Example.com, eu.example.com", publicUrl: "https://s3.example.com" }),
  );
  for (const [host, bucket] of Object.entries({
    "files.example.com": "files",
    "FILES.example.com.:9000": "files",
    "my.files.eu.example.com": "my.files",
    "example.com": undefined,
    "eu.example.com:443": undefined,
    "s3.example.com": undefined,
    "notexample.com": undefined,
    "files.localhost": undefined,
    "[::1]:9000": undefined,
  }))
    expect(find({ headers: { host } } as never), host).toBe(bucket);
  expect(parseSettings({}).domains).toEqual(["localhost"]);
  for (const domains of ["https://s3.example.com", "*.example.com", "example.com:9000", "127.0.0.1"])
    expect(() => parseSettings({ domains })).toThrow("is not a domain");
});

/** The SDK's default style, for an endpoint that has a name. Every name leads to the gateway. */
async function setUpHosted(domains: string) {
  const gateway = await setUp(await newDeployment("sqlite", { domains }));
  const lookup = (_name, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]);
  const endpoint = gateway.s3Url.replace("127.0.0.1", "s3.test");
  const hosted = s3Client(endpoint, gateway.credentials, { requestHandler: { httpAgent: new Agent({ lookup }) } });
  return { ...gateway, hosted, origin: endpoint.replace("//", `//${Bucket}.`) };
}

test("the SDK, its URLs and its forms work with the bucket in the host", async () => {
  const { hosted, origin, read, credentials } = await setUpHosted("s3.test");
  await hosted.createBucket({ Bucket: "made" });
  expect((await hosted.listBuckets()).Buckets).toMatchObject([{ Name: Bucket }, { Name: "made" }]);
  for (const Key of ["key", "made/key", "/lead", "_plimsoll/drop"]) {
    await hosted.putObject({ Bucket, Key, Body: Key });
    expect(`${await read({ Key })}`).toBe(Key);
  }
  expect((await hosted.listObjectsV2({ Bucket })).KeyCount).toBe(4);

  const url = await getSignedUrl(hosted, new GetObjectCommand(OBJECT));
  expect(url).toContain(`${origin}/key?`);
  expect(`${(await sendTo(url)).body}`).toBe("key");
  expect((await sendTo(url.replace(Bucket, "made"))).code).toBe("SignatureDoesNotMatch");

  const Signature = createHmac("sha1", credentials.secretAccessKey)
    .update("GET\n\n\n9999999999\n/files/key")
    .digest("base64");
  const version2 = new URLSearchParams({ AWSAccessKeyId: credentials.accessKeyId, Expires: "9999999999", Signature });
  expect(`${(await sendTo(`${origin}/key?${version2}`)).body}`).toBe("key");
  expect((await sendTo(`${origin.replace(Bucket, "made")}/key?${version2}`)).code).toBe("SignatureDoesNotMatch");

  const form = await createPresignedPost(hosted, OBJECT);
  const posted = await sendTo(form.url, "POST", FORM_TYPE, Buffer.concat([openingOf(form.fields), CLOSING]));
  expect(posted).toMatchObject({ status: 204, headers: { location: `${origin}/key` } });
});

test("an upload to a host that is not listed is not taken for a CreateBucket", async () => {
  const { hosted, s3 } = await setUpHosted("none");
  await expect(hosted.putObject({ Bucket, Key: "photo.jpg", Body: "bytes" })).rejects.toThrow("PLIMSOLL_DOMAINS");
  expect((await s3.listBuckets()).Buckets).toHaveLength(1);
});
