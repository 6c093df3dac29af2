// Writes zip archives and workbooks byte by byte, so that a test can hold what no library would write.
import { crc32, deflateRawSync } from "node:zlib";

const packed = (text) => ({ deflated: deflateRawSync(text), size: Buffer.byteLength(text), checksum: crc32(text) });
const u16 = (...numbers) => Buffer.from(Uint16Array.from(numbers).buffer);
const u32 = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);

/** A member is its content, or what `packed` returns. As on macOS, its sizes follow its data. */
export function zipOf(members: object, { flags = 0, method = 8 } = {}) {
  const [body, directory] = [[], []];
  for (const [path, member] of Object.entries(members)) {
    const { deflated, size, checksum } = member.deflated ? member : packed(member);
    const [how, sizes] = [u16(20, flags | 8, method, 0, 33), u32(checksum, deflated.length, size)];
    const [name, offset] = [Buffer.from(path), Buffer.concat(body).length];
    body.push(u32(0x04034b50), how, u32(0, 0, 0), u16(name.length, 0), name, deflated, u32(0x08074b50), sizes);
    directory.push(u32(0x02014b50), u16(20), how, sizes, u16(name.length, 0, 0, 0, 0), u32(0, offset), name);
  }
  const [count, parts] = [Object.keys(members).length, [body, directory].map((each) => Buffer.concat(each))];
  return Buffer.concat([
    ...parts,
    u32(0x06054b50),
    u16(0, 0, count, count),
    u32(parts[1].length, parts[0].length),
    u16(0),
  ]);
}

const MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

function cellXml(cell) {
  if (cell === null) return "<c/>";
  if (typeof cell === "number") return `<c><v>${cell}</v></c>`;
  return cell.startsWith("<") ? cell : `<c t="inlineStr"><is><t>${cell}</t></is></c>`;
}

/**
 * A cell is a number, a text, null, or its own XML. `formats` are the styles from 1 on. `below` is more rows, and `after`
 * follows them all. The first tab is a chart.
 */
export function workbookOf(rows, { strings = [], formats = [], from1904 = false, below = "", after = "" } = {}) {
  const parts = {
    workbook: "sheet.main",
    sheet: "worksheet",
    chart: "chartsheet",
    styles: "styles",
    strings: "sharedStrings",
  };
  const types = Object.entries(parts).map(
    ([part, type]) =>
      `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`,
  );
  const links = ["chart", "sheet"].map(
    (id) => `<Relationship Id="${id}" Type="${RELATIONS}/${parts[id]}" Target="${id}.xml"/>`,
  );
  const tabs = ["chart", "sheet"].map((id, at) => `<sheet name="${id}" sheetId="${at + 1}" r:id="${id}"/>`);
  const codes = formats.map((code, at) => `<numFmt numFmtId="${164 + at}" formatCode="${code}"/>`);
  const styles = formats.map((_, at) => `<xf numFmtId="${164 + at}"/>`);
  const data = rows.map((cells, at) => `<row r="${at + 1}">${cells.map(cellXml).join("")}</row>`);
  return zipOf({
    "[Content_Types].xml": `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">${types.join("")}</Types>`,
    "xl/_rels/workbook.xml.rels": `<Relationships>${links.join("")}</Relationships>`,
    "xl/workbook.xml": `<workbook ${MAIN} xmlns:r="${RELATIONS}"><workbookPr date1904="${+from1904}"/><sheets>${tabs.join("")}</sheets></workbook>`,
    "xl/styles.xml": `<styleSheet ${MAIN}><numFmts>${codes.join("")}</numFmts><cellXfs><xf numFmtId="0"/>${styles.join("")}</cellXfs></styleSheet>`,
    "xl/strings.xml": `<sst ${MAIN}>${strings.map((xml) => `<si>${xml}</si>`).join("")}</sst>`,
    "xl/chart.xml": `<chartsheet ${MAIN}></chartsheet>`,
    "xl/sheet.xml": `<worksheet ${MAIN}><sheetData>${data.join("")}${below}</sheetData>${after}</worksheet>`,
  });
}
