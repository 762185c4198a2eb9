// Saving a file that the page holds, such as one of its charts.
import { h } from "./elements.js";
import { fileName } from "./words.js";

const PIXELS_PER_POINT = 2;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

async function asPng(chart, text) {
  const image = h("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const { width, height } = chart.viewBox.baseVal;
  const canvas = h("canvas", { width: Math.ceil(width * PIXELS_PER_POINT), height: Math.ceil(height * PIXELS_PER_POINT) });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

export function addSaveButtons(page, stem) {
  for (const chart of page.querySelectorAll("figure > svg")) {
    const titles = [chart.closest("section").querySelector("h2"), chart.querySelector(".role-title-text")];
    const title = [...new Set(titles.map((one) => one?.textContent).filter(Boolean))].join(": ");
    async function saveAs(format) {
      const text = new XMLSerializer().serializeToString(chart);
      const blob = format === "PNG" ? await asPng(chart, text) : new Blob([text], { type: "image/svg+xml" });
      save(blob, `${stem}-${fileName(title)}.${format.toLowerCase()}`);
    }
    const buttons = ["PNG", "SVG"].map((format) =>
      h("button", { class: "quiet", onclick: () => saveAs(format), "aria-label": `Save as ${format}: ${title}` }, `Save as ${format}`),
    );
    chart.after(h("div", { class: "actions save" }, buttons));
  }
}
