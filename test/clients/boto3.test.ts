import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { newCertificate } from "../support/certificate.ts";
import { MiB } from "../support/gateway.ts";
import { findProgram, lacks } from "../support/programs.ts";
import { programAt } from "../support/run.ts";
import { AWKWARD_NAMES, awsVariables, gatewayForClient } from "./support.ts";

const SCRIPT = fileURLToPath(new URL("boto3_session.py", import.meta.url));

describe.skipIf(lacks("python-boto3", "openssl"))("boto3", () => {
  test.for(["http", "https"])("uploads, lists, downloads, meets a quota and deletes over %s", async (protocol) => {
    const certificate = protocol === "https" ? await newCertificate() : undefined;
    const { s3Url, credentials, admin, expectExactCounters } = await gatewayForClient(["files"], certificate);
    await admin.bucketQuota.update("files", { maxBytes: 20 * MiB });
    const python = await programAt([findProgram("python-boto3")!, SCRIPT], {
      ...awsVariables(credentials),
      AWS_CA_BUNDLE: certificate?.tlsCert,
    });

    const seen = JSON.parse(await python(s3Url, ...AWKWARD_NAMES));

    expect(seen.intact).toEqual([...AWKWARD_NAMES, "multipart"].sort());
    expect(seen.refusal).toMatchObject({
      Code: "QuotaExceeded",
      Message: expect.stringContaining('bucket "files": maxBytes is 20 MiB'),
      retries: 0,
    });
    const overTls = seen.sendsChecksums ? "STREAMING-UNSIGNED-PAYLOAD-TRAILER" : "UNSIGNED-PAYLOAD";
    expect(seen.payloadForms).toContain(certificate ? overTls : "SHA-256");
    expect(await expectExactCounters("files")).toBe(1);
  });
});
