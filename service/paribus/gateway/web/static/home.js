// The key stays in this tab, and travels only in a header. Text enters the page only as text.
const byId = (id) => document.getElementById(id);
const storedKey = () => sessionStorage.getItem("paribus-key");
const names = new Map();
let timer, shown;

function get(path) {
  const key = storedKey();
  return fetch(path, { headers: key ? { Authorization: `Bearer ${key}` } : {}, cache: "no-store" });
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function learnNames(jobs) {
  const ids = jobs.flatMap((job) => [job.model, job.against, job.dataset]);
  if (ids.every((id) => !id || names.has(id))) return;
  for (const kind of ["models", "datasets"]) {
    const { items = [] } = await (await get(`v1/${kind}?limit=100`)).json();
    for (const one of items) if (one.name) names.set(one.id, `${one.name}:${one.version}`);
  }
  for (const id of ids) if (!names.has(id)) names.set(id, id);
}

async function openWithKey(event) {
  if (!storedKey()) return;
  event.preventDefault();
  // Now, because a window that opens after the wait would count as a pop-up.
  const tab = window.open();
  tab?.document.body.append("Drawing the report …");
  try {
    const reply = await get(event.target.href);
    if (!reply.ok) throw new Error((await reply.json()).detail);
    (tab ?? window).location = URL.createObjectURL(await reply.blob());
  } catch (error) {
    (tab?.document.body ?? byId("notice")).textContent = error.message;
  }
}

function row(job) {
  const { done, total } = job.progress;
  const state = element("span", { className: job.status }, job.status);
  if (job.status === "running" && total) {
    state.append(` ${done}/${total}`, element("progress", { max: total, value: done }));
  }
  const subject = [["of", job.model], ["against", job.against], ["on", job.dataset]]
    .filter(([, id]) => id)
    .flatMap(([word, id]) => [` ${word} `, element("bdi", {}, names.get(id))]);
  const link = { href: `v1/jobs/${job.id}/report`, onclick: openWithKey };
  return element(
    "li",
    {},
    element("span", {}, element("b", {}, job.method), ...subject),
    state,
    job.status === "succeeded" ? element("a", link, "Report") : element("span", {}),
    element("small", {}, `${new Date(job.created_at).toLocaleString()} · ${job.id}`),
    job.error ? element("small", { className: "failed" }, job.error.detail) : "",
  );
}

function show(jobs) {
  const latest = JSON.stringify(jobs);
  if (latest !== shown) byId("jobs").replaceChildren(...jobs.map(row));
  shown = latest;
}

function askForKey() {
  byId("notice").textContent = storedKey() ? "That key was refused." : "This service needs a key.";
  sessionStorage.removeItem("paribus-key");
  byId("sign-in").hidden = false;
  byId("forget").hidden = byId("none").hidden = true;
  show([]);
}

async function refresh() {
  try {
    const reply = await get("v1/jobs?limit=50");
    if (reply.status === 401) return askForKey();
    const body = await reply.json();
    if (reply.ok) {
      await learnNames(body.items);
      show(body.items);
      byId("none").hidden = body.items.length > 0;
      byId("sign-in").hidden = true;
      byId("forget").hidden = !storedKey();
    }
    byId("notice").textContent = reply.ok ? "" : body.detail;
  } catch {
    byId("notice").textContent = "The service does not answer. Trying again …";
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, document.hidden ? 15000 : 2000);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("paribus-key", byId("key").value.trim());
  byId("key").value = "";
  refresh();
};
byId("forget").onclick = () => {
  sessionStorage.removeItem("paribus-key");
  refresh();
};
refresh();
