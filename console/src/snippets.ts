// Shell commands that set a client up with a new key.
import type { Credentials } from "../../src/client/index.ts";

const word = (text: string) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

export interface Place {
  s3Url: string;
  bucket: string;
  prefix: string;
}

export function snippetsFor({ accessKeyId, secretAccessKey }: Credentials, { s3Url, bucket, prefix }: Place) {
  const exports = `export AWS_ACCESS_KEY_ID=${word(accessKeyId)}\nexport AWS_SECRET_ACCESS_KEY=${word(secretAccessKey)}`;
  const path = `${bucket}/${prefix}`;
  return {
    "AWS CLI": [
      exports,
      "export AWS_DEFAULT_REGION=us-east-1",
      `aws --endpoint-url ${word(s3Url)} s3 ls ${word(`s3://${path}`)}`,
    ].join("\n"),
    rclone: [
      `rclone config create plimsoll s3 provider=Other endpoint=${word(s3Url)} \\`,
      `  access_key_id=${word(accessKeyId)} \\`,
      `  secret_access_key=${word(secretAccessKey)}`,
      `rclone ls ${word(`plimsoll:${path}`)}`,
    ].join("\n"),
    restic: [exports, `export RESTIC_REPOSITORY=${word(`s3:${s3Url}/${path}restic`)}`, "restic init"].join("\n"),
  };
}
