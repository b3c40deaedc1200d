// The outside programs that some suites need. Without one, its suites are skipped; in CI that is a failure.
import { spawnSync } from "node:child_process";
import { accessSync, constants, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

/** Each program, and the suites that need it. */
export const PROGRAMS = {
  initdb: "PostgreSQL and replicas",
  pgbouncer: "PostgreSQL behind a pooler",
  radosgw: "the S3 store on Ceph RGW",
  aws: "the AWS CLI",
  "python-boto3": "boto3",
  "python-pyarrow": "pyarrow",
  "python-s3fs": "Python's s3fs",
  "ruby-aws-sdk-s3": "the AWS SDK for Ruby",
  "docker-registry": "the Docker registry",
  pgbackrest: "pgBackRest",
  duplicity: "duplicity",
  rclone: "rclone",
  restic: "restic",
  s3cmd: "s3cmd",
  "clickhouse-server": "the ClickHouse feed",
  promtool: "the alert rules",
  nginx: "TLS behind nginx",
  chromium: "the console, the drop page and the example",
  strace: "faults of the disk",
  script: "the terminal's prompt",
  openssl: "TLS",
  curl: "the first start's pasted lines",
};

export type Program = keyof typeof PROGRAMS;

/** Debian keeps PostgreSQL's server, and nginx, off the PATH. `.ci/run` keeps what it unpacks in its cache. */
function folders(): string[] {
  const unpacked = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "plimsoll-ci/bin");
  const onPath = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", unpacked];
  try {
    return [...onPath, ...readdirSync("/usr/lib/postgresql").map((version) => `/usr/lib/postgresql/${version}/bin`)];
  } catch {
    return onPath;
  }
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

const executable = (name: string) =>
  folders()
    .map((folder) => join(folder, name))
    .find(isExecutable);

const ifItRuns = (interpreter: string | undefined, ...args: string[]) =>
  interpreter && spawnSync(interpreter, args).status === 0 ? interpreter : undefined;

const pythonWith = (module: string, python = process.env.PLIMSOLL_TEST_PYTHON) =>
  ifItRuns(python, "-c", `import importlib.util; exit(not importlib.util.find_spec("${module}"))`);

function search(name: Program): string | undefined {
  if (name.startsWith("python-")) return pythonWith(name.slice("python-".length));
  if (name === "ruby-aws-sdk-s3") return ifItRuns(executable("ruby"), "-e", 'gem "aws-sdk-s3"');
  // Debian's duplicity reaches S3 through the system's boto3, which it does not depend on.
  if (name === "duplicity") return pythonWith("boto3", "/usr/bin/python3") && executable(name);
  return executable(name);
}

const found = new Map<Program, string | undefined>();

/** For a library, this is the interpreter that has it. PLIMSOLL_TEST_PYTHON names the Python to ask. */
export function findProgram(name: Program): string | undefined {
  if (!found.has(name)) found.set(name, search(name));
  return found.get(name);
}

export const lacks = (...names: Program[]): boolean => names.some((name) => !findProgram(name));

/** A few tests are too slow for a plain `npm test`. `.ci/run` sets this, and so runs them. */
export const RUNS_EVERYTHING = Boolean(process.env.PLIMSOLL_TEST_EVERYTHING);
