import { expect, test } from "bun:test";
import { failure, useTables } from "./orders.ts";
import { workbookOf, zipOf } from "./zip.ts";

const { copy } = useTables();
const ends = { origin: { point: [-51.2, -30.05] }, destination: ["x", "y"] };
const route = (rows, options) => copy("a.xlsx", workbookOf(rows, options), ends);
const linesOf = async (rows, options) => (await route(rows, options)).text.trimEnd().split("\n");
const shared = (index) => `<c t="s"><v>${index}</v></c>`;

test("a chart's tab and a formatted cell in the far corner are passed over", async () => {
  const below = '<row r="1048576"><c r="XFD1048576" s="1"/></row>';
  expect(
    await linesOf(
      [
        ["x", "y"],
        [1, 2],
      ],
      { below, formats: ["0.0"] },
    ),
  ).toEqual(["x,y", "1,2"]);
});

test("an empty shared-string cell is empty", async () => {
  const rows = [
    ["x", "y"],
    [shared(0), 2],
    ['<c t="s"><v/></c>', 3],
    ['<c t="s"/>', 4],
  ];
  expect(await linesOf(rows, { strings: ["<t>-51.1</t>"] })).toEqual(["x,y", "-51.1,2", ",3", ",4"]);
});

test("text in several styles keeps every part, and drops its phonetic guide", async () => {
  const mixed = '<t xml:space="preserve">São </t><r><rPr><b/></rPr><t>João</t></r><rPh sb="0" eb="1"><t>x</t></rPh>';
  const rows = [
    ["x", "y", shared(0)],
    [1, 2, `<c t="inlineStr"><is>${mixed}</is></c>`],
  ];
  expect(await linesOf(rows, { strings: [mixed] })).toEqual(["x,y,São João", "1,2,São João"]);
});

test.each([
  ["hh:mm", 0.5, "12:00:00", "12:00:00"],
  ["[h]:mm", 1.25, "30:00:00", "30:00:00"],
  ["[h]:mm:ss", 100.5, "2412:00:00", "2412:00:00"],
  ["[mm]:ss", -0.25, "-06:00:00", "-06:00:00"],
  ["[$-416]dd/mm/yyyy", 45_000, "2023-03-15", "2027-03-16"],
  ["hh:mm", 45_000.25, "2023-03-15T06:00:00", "2027-03-16T06:00:00"],
  ["yyyy-mm-dd", 1, "1900-01-01", "1904-01-02"],
  ["0.0 &quot;days&quot;", 1.25, "1.25", "1.25"],
])("a cell of the format %s and the value %d is copied in both date systems", async (format, value, ...texts) => {
  const rows = [
    ["x", "y", "z"],
    [1, 2, `<c s="1"><v>${value}</v></c>`],
  ];
  for (const [from1904, text] of texts.entries())
    expect((await linesOf(rows, { formats: [format], from1904 }))[1]).toBe(`1,2,${text}`);
});

test("a merged coordinate serves each of its rows, but no other column", async () => {
  const rows = [
    ["x", "y", "fee"],
    [1, 2, 9],
    [null, 3, null],
    [null, 4, 8],
    [5, null, 7],
  ];
  const merges = ["A2:A3", "C2:C3", "A5:B5"].map((ref) => `<mergeCell ref="${ref}"/>`);
  const lines = await linesOf(rows, { after: `<mergeCells>${merges.join("")}</mergeCells>` });
  expect(lines).toEqual(["x,y,fee", "1,2,9", "1,3,", ",4,8", "5,,7"]);
});

test("a table pasted below the first is read by its own header, or refused by its row", async () => {
  const rows = [
    ["x", "y", "z"],
    [1, 2, "a"],
  ];
  expect(await linesOf([...rows, ["y", "z", "x"], [4, "b", 3]])).toEqual(["x,y,z", "1,2,a", "3,4,b"]);
  expect((await failure(route([...rows, ["y", "x", "w"]]))).message).toContain("second header in row 3");
});

test("formulas give their saved values, and those without one are named", async () => {
  const formula = (value) => `<c><f>1+1</f>${value}</c>`;
  const saved = [
    ["x", "y", "z"],
    [formula("<v>2</v>"), '<c t="e"><f>NA()</f><v>#N/A</v></c>', formula("<v>0</v>")],
  ];
  expect(await route(saved)).toEqual({ text: "x,y,z\n2,#N/A,0\n", warnings: [] });
  const { warnings } = await route([...saved, [formula(""), formula("<v>0</v>"), formula("<v></v>")]]);
  expect(warnings).toEqual([
    {
      code: "formulas_without_values",
      message: expect.stringContaining("3 formulas saved without a value, the first in A3"),
    },
  ]);
});

test("a workbook that would unpack to gigabytes is refused unread", async () => {
  const bomb = zipOf({ "[Content_Types].xml": { deflated: Buffer.alloc(9), size: 2 ** 31, checksum: 0 } });
  expect((await failure(copy("a.xlsx", bomb))).message).toContain("256 MB once unpacked");
});
