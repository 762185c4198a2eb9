// A dataset's page: how its file was read.
import { address, get } from "./api.js";
import { actions, button, facts, h, own, put, show, table } from "./elements.js";
import { fileChoice, readingNotes } from "./upload.js";
import * as words from "./words.js";

const SEPARATORS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Space", "|": "Pipe" };
const MOST_COLUMNS = 30;

// The service keeps the table and not its file, so reading it otherwise needs the file again.
function mending({ name }) {
  const outcome = h("div", { role: "status" });
  function follow(record) {
    const link = record && button(`Open ${words.uploadName(record)}`, `datasets/${record.id}`, "primary");
    const shape = record && `${words.counted(record.n_rows, "row")} and ${words.counted(record.columns.length, "column")}`;
    put(outcome, record && [h("p", {}, `It now has ${shape}.`), readingNotes(record), actions(link)]);
  }
  return h("div", { class: "narrow" }, fileChoice("datasets", "To read it otherwise, choose its file again", follow, name), outcome);
}

export async function datasetPage(id) {
  const dataset = await get(`datasets/${id}`), { reading, columns } = dataset;
  const shown = columns.slice(0, MOST_COLUMNS).map((column) => column.name), preview = h("div");
  show(
    own(words.uploadName(dataset)),
    h("p", {}, `${words.counted(dataset.n_rows, "row")} and ${words.counted(columns.length, "column")}, uploaded `, words.time(dataset.created_at), "."),
    actions(
      button("Explain a model on it", address("new", { dataset: dataset.id }), "primary"),
      button("Its jobs", address("jobs", { dataset: dataset.id })),
    ),
    h("h2", {}, "How it was read"),
    reading.notes.map((note) => h("p", { class: "problem" }, words.plainly(note))),
    facts({
      Format: [reading.format, reading.compression, words.size(dataset.size)].filter(Boolean).join(", "),
      Encoding: reading.encoding,
      Separator: SEPARATORS[reading.separator] ?? reading.separator,
      "Decimal mark": reading.decimal && (reading.decimal === "," ? "Comma" : "Point"),
      Dates: reading.date_order && words.inWords(reading.date_order),
      Sheet: reading.sheet && own(reading.sheet),
      Header: reading.header_row != null && (reading.header_row ? `In row ${reading.header_row}` : "None"),
      "Rows left out": reading.skipped_rows,
      "Columns left out": reading.skipped_columns.length && own(reading.skipped_columns.join(", ")),
      Source: dataset.source && own(dataset.source.uri),
      Labels: words.labels(dataset),
      Id: own(dataset.id),
    }),
    mending(dataset),
    h("h2", {}, "Columns"),
    table("Columns", ["Column", "Type", "Gaps"], columns.map((one) => [own(one.name), one.type, one.missing.toLocaleString("en")])),
    h("h2", {}, "First rows"),
    h("p", {}, "These are the values as they were read.", shown.length < columns.length && ` Only the first ${MOST_COLUMNS} columns are shown.`),
    preview,
  );
  const { rows } = await get(`datasets/${dataset.id}/rows`, { limit: 10, spellings: "false" });
  const cells = rows.map((row, place) => [place + 1, ...shown.map((name) => own(row[name] ?? ""))]);
  preview.append(table("First rows", ["Row", ...shown.map(own)], cells, "words rows"));
}
