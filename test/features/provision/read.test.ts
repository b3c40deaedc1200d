import { join } from "node:path";
import { expect, test } from "vitest";
import { size, writeSize } from "../../../src/features/provision/sheet/cells.ts";
import { readSheet } from "../../../src/features/provision/sheet/read.ts";
import { temporaryFolder } from "../../support/deployment.ts";
import { writeTree } from "../../support/run.ts";

async function read(content: string | Buffer, ignoreColumn?: string[]) {
  const folder = await writeTree(await temporaryFolder(), { "t.csv": content });
  return (await readSheet(join(folder, "t.csv"), { ignoreColumn })).rows.map(({ row: _, ...rest }) => rest);
}

const CLEAN = "name,plan,totalMaxBytes,totalMaxObjects,planExpiresAt\nzoë,pro,1.5 TB,20000,2027-03-01\nbolt,,none,,\n";

test.for(
  Object.entries({
    clean: CLEAN,
    "a byte-order mark and CRLF": `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`,
    "UTF-16 with tabs": Buffer.from(`\uFEFF${CLEAN.replaceAll(",", "\t")}`, "utf16le"),
    "a title and empty rows": `Tenants, as of "March"\n\n${CLEAN.replaceAll("\n", "\n,,,,\n\n")}`,
    "a German spreadsheet":
      "sep=;\nNAME;Plan;Total Max Bytes;total_max_objects;Plan expires\nzoe\u0308;Pro;1,5 TB;20.000;01.03.2027\nbolt;;Unlimited;;\n",
    "a unit in the heading":
      'Tenant,Notes,Plan,Quota (GB),totalMaxObjects,planExpiresAt\n zoë ,x,pro,1\u00a0500,"20,000",2027/3/1 0:00\nbolt,,,none\n',
    "a comma after every row": CLEAN.replace("-01\n", "-01,\n").replace("none,,", "none,,,"),
  }),
)("a file reads the same with %s", async ([, content]) => {
  expect(await read(content)).toEqual([
    {
      name: "zoë",
      plan: "pro",
      totalMaxBytes: 1.5e12,
      totalMaxObjects: 20_000,
      planExpiresAt: "2027-03-01T00:00:00.000Z",
    },
    { name: "bolt", totalMaxBytes: null },
  ]);
});

test.for<[string | Buffer, string]>([
  ['name,quota\na,"1,500 GB"', 'cell B2 (quota): "1,500" could be 1500 or 1.5'],
  ["name;quota\na;1.500 GB", 'cell B2 (quota): "1.500" could be 1500 or 1.5'],
  ["name,totalMaxObjects\na,1.500", "could be 1500 or 1.5"],
  ["name,quota\na,1,5 TB", "cell C2: This column has no heading"],
  ["name,totalMaxObjects,maxBuckets\na,1,000,\nb,1,", "cell D2: This column has no heading"],
  ["name,quota\n\na,1.07374E+12", 'cell B3 (quota): "1.07374E+12" was rounded'],
  ["name,quota\na,-5 GB", "is not a size"],
  ["name,qouta\na,1GB", 'cell B1: "qouta" is no column'],
  ["name,quota,limit\na,1GB,2GB", 'cell C1: "limit" means the same as column B'],
  ["name,planExpiresAt\na,01/02/2027", "Write it like 2027-03-01"],
  ["name,planExpiresAt\na,2027-02-30", "Write it like 2027-03-01"],
  ["name,planExpiresAt\na,30 Feb 2027", "is not a date"],
  ["name,planExpiresAt\na,1 jui 2027", "is not a date"],
  ["name,planExpiresAt\na,Mar 2027", "is not a date"],
  ["name,externalId\na,#N/A", "gives #N/A in place of a value"],
  ["name,email\na,nobody", 'cell B2 (email): "nobody"'],
  ["name,quota\n,1GB", "cell A2 (name): Every row must name its tenant"],
  ["name,quota\na,1GB\nTotal,1GB", "a row of totals"],
  [Buffer.from("name\nzoë", "latin1"), "cell A2 (name): This is not UTF-8"],
  ['name,email\na,"x\nb,y', "is not valid CSV"],
  ["a,1GB", 'no header with a column "name"'],
])("%j is refused", async ([content, message]) => {
  await expect(read(content)).rejects.toThrow(message);
});

test.for([
  ...["31/01/2027", "1/31/2027", "31-01-2027", "2027-01-31T01:00+01:00", "1/31/2027 12:00:00 AM", "31 Jan 2027"],
  ...["31-Jan-27", "31JAN2027", "Sunday, January 31st, 2027", "Jan. 31, 2027, 1:00 PM +13:00", "2027-Jan-31"],
  ...["31. Januar 2027", "31 janv. 2027", "31 de enero de 2027", "Sun, 31 Jan 2027 00:00:00 GMT"],
])("%s is the last of January", async (text) => {
  expect(await read(`name,planExpiresAt\na,"${text}"`)).toMatchObject([{ planExpiresAt: "2027-01-31T00:00:00.000Z" }]);
});

test("a column can be passed over", async () => {
  expect(await read("name,Phone,quota\na,123,1GB", ["phone", "quota"])).toEqual([{ name: "a" }]);
});

test.for([0, 1, 1000, 1024, 1_500_000, 10 * 2 ** 30, 2 ** 53 - 1])(
  "%d bytes are written so as to be read back",
  (bytes) => {
    expect(size(writeSize(bytes), { pointMayGroup: true, unit: undefined })).toBe(bytes);
  },
);
