import { randomBytes } from "node:crypto";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { parseSheet } from "../../../src/features/provision/sheet/read.ts";
import { type TestCell, workbookOf, workbookParts, zipOf } from "./workbooks.ts";

const read = async (bytes: Buffer, sheet?: string) => (await parseSheet("t.xlsx", bytes, { sheet })).rows;
const oneCell = (heading: string, cell: TestCell, properties?: string) =>
  read(workbookOf({ Tenants: [["Our tenants"], [], ["Name", heading], ["acme", cell, null]] }, properties));

const MARCH_15 = { planExpiresAt: "2027-03-15T00:00:00.000Z" };

test.for<[string, TestCell, object, string?]>([
  ["Quota (GB)", 1.234, { totalMaxBytes: 1_234_000_000 }],
  ["Quota (GB)", { xml: "><f>0.1*3</f><v>0.30000000000000004</v>" }, { totalMaxBytes: 300_000_000 }],
  ["Quota", { xml: "><v>1.073741824E+12</v>" }, { totalMaxBytes: 1_073_741_824_000 }],
  ["Quota", "1,5 TB", { totalMaxBytes: 1.5e12 }],
  ["Quota", { value: 500, format: '#,##0\\ "GB"' }, { totalMaxBytes: 5e11 }],
  ["Quota", { value: 2, format: "General\\ \\T\\i\\B" }, { totalMaxBytes: 2 ** 41 }],
  ["Quota", { value: 1_234_567, format: '[&lt;1000000]0.0," KB";0.0,," MB"' }, { totalMaxBytes: 1_234_567 }],
  ["Quota", null, {}],
  ["Quota", { xml: ' t="str"><f>""</f><v></v>' }, {}],
  ["totalMaxObjects", { value: 20_000, format: "_(* #,##0_);_(* \\(#,##0\\)" }, { totalMaxObjects: 20_000 }],
  ["External ID", { value: 42, format: "00000" }, { externalId: "00042" }],
  ["External ID", { xml: ' t="inlineStr"><is><t>R&amp;D</t></is>' }, { externalId: "R&D" }],
  ["Frozen", true, { frozen: true }],
  ["Plan expires", { value: 46_461, format: 14 }, MARCH_15],
  ["Plan expires", { value: 44_999, format: "d\\ mmm\\ yyyy" }, MARCH_15, 'date1904="true"'],
  ["Plan expires", { value: 46_461.333333333, format: 22 }, { planExpiresAt: "2027-03-15T08:00:00.000Z" }],
  ["Plan expires", "15 Mar 2027", MARCH_15],
])("under %s, %j is %j", async ([heading, cell, expected, properties]) => {
  expect(await oneCell(heading, cell, properties)).toEqual([{ row: 4, name: "acme", ...expected }]);
});

test.for<[string, TestCell, string]>([
  ["Quota (GB)", { value: 0.5, format: 9 }, 'cell B4 (Quota (GB)): "50%" is not a size'],
  ["maxBuckets", { value: 1, format: "0.0%" }, '"100%" is not a number'],
  ["Quota", "1.500 GB", "could be 1500 or 1.5"],
  ["totalMaxObjects", 1.234, "could be 1234 or 1.234"],
  ["Quota", { xml: ' t="e"><f>X9/0</f><v>#DIV/0!</v>' }, "gives #DIV/0! in place of a value"],
  ["Quota", { xml: "><f>2*3</f><v></v>" }, "has no saved result"],
  ["External ID", { xml: "><v>1.23456789012345E+17</v>" }, "was rounded by a spreadsheet"],
  ["External ID", { value: 46_461, format: 16 }, "has made this a date"],
  ["Plan expires", 46_461, "is not a date"],
])("under %s, %j is refused", async ([heading, cell, message]) => {
  await expect(oneCell(heading, cell)).rejects.toThrow(message);
});

test("the sheet that has tenants is found, or named", async () => {
  const [Notes, Now] = [[["Ask first"]], [["tenant"], ["acme"]]];
  expect(await read(workbookOf({ Notes, ".Old": [["name"], ["gone"]], Now }))).toMatchObject([{ name: "acme" }]);

  const parts = workbookParts({ Chart: [], Now });
  const links = "xl/_rels/workbook.xml.rels";
  expect(await read(zipOf({ ...parts, [links]: parts[links]!.replace("/worksheet", "/chartsheet") }))).toHaveLength(1);

  const two = workbookOf({
    Notes,
    Now,
    Next: [
      ["name", "quota"],
      ["bolt", "lots"],
    ],
  });
  await expect(read(two)).rejects.toThrow('on the sheets "Now", "Next". Choose one with --sheet.');
  expect(await read(two, "now")).toMatchObject([{ name: "acme" }]);
  await expect(read(two, "Next")).rejects.toThrow(/The sheet "Next" of t.xlsx cannot be used.*cell B2/s);
  await expect(read(two, "Notes")).rejects.toThrow("has no header");
  await expect(read(two, "Then")).rejects.toThrow('It has "Notes", "Now", "Next".');
  await expect(read(Buffer.from("name\nacme"), "Now")).rejects.toThrow("Leave out --sheet");
});

test("other kinds of file, and workbooks that would fill memory, are refused in words", async () => {
  await expect(read(Buffer.from("d0cf11e0a1b11ae1", "hex"))).rejects.toThrow("is an old .xls workbook");
  await expect(read(zipOf({ "content.xml": "<a/>" }))).rejects.toThrow("such as .ods");
  const parts = workbookParts({ Tenants: [["name"]] });
  await expect(read(zipOf(parts).subarray(0, 200))).rejects.toThrow("cannot be read as an .xlsx workbook");

  const stored = Buffer.from(zipSync({ "xl/workbook.xml": Buffer.from("<workbook/>") }, { level: 0 }));
  await expect(read(stored.fill("W", stored.indexOf("<w") + 1, stored.indexOf("<w") + 2))).rejects.toThrow(
    "is damaged",
  );

  // Its first file claims to unzip to 129 MiB, as one of its length could.
  const swollen = zipOf({ "xl/first.xml": randomBytes(200_000).toString("hex"), ...parts });
  swollen.writeUInt32LE(129 * 2 ** 20, swollen.readUInt32LE(swollen.length - 6) + 24);
  await expect(read(swollen)).rejects.toThrow("over 128 MiB once it is unzipped");
  const path = "xl/worksheets/sheet0.xml";
  const far = parts[path]!.replace("</sheetData>", '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>$&');
  await expect(read(zipOf({ ...parts, [path]: far }))).rejects.toThrow("more than 10 million cells");
  const twice = parts[path]!.replace('<row r="1"', '<row x:r="9999999999" r="1"');
  await expect(read(zipOf({ ...parts, [path]: twice }))).rejects.toThrow("is not well-formed");
});
