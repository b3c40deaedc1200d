// The content security policy of the pages that Plimsoll serves.

/** A policy has no way to name an IPv6 address, or a host with an underscore. */
export const canBeNamed = ({ hostname }: URL): boolean => /^[a-z0-9.-]+$/.test(hostname);

/** Lets a page load its scripts, styles and images from `assets`, call its own origin, and send files to `uploads`. */
export const pagePolicy = (assets: string, uploads: URL): string =>
  [
    "default-src 'none'",
    ...["script", "style", "img"].map((kind) => `${kind}-src ${assets}`),
    `connect-src 'self' ${canBeNamed(uploads) ? uploads.origin : uploads.protocol}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; ");
