// The commands that `explain` offers. What users named is quoted, so that it stays text in a shell.

const quoted = (text: string) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

/** These need no rclone configuration. Those that delete data ask first. */
export function remedies(endpoint: string, bucket: string, prefix: string) {
  const remote = quoted(`:s3,provider=Other,env_auth,endpoint="${endpoint}":${bucket}/${prefix}`);
  return {
    deleteObjects: (direct = false) => `rclone delete --interactive${direct ? " --max-depth 1" : ""} ${remote}`,
    deleteOldVersions: `rclone backend cleanup-hidden --interactive ${remote}`,
    abortUploads: `rclone backend cleanup -o max-age=1h ${remote}`,
  };
}

export const cancelSlots = (slotIds: string[]): string | null =>
  slotIds.length > 0 ? `plimsoll slot cancel ${slotIds.join(" ")}` : null;
