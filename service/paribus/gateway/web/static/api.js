// Calls of the public API. The key or token stays in this browser, and travels only in a header.
import { problemText } from "./messages.js";

const KEY = "paribus-key", TENANT = "paribus-tenant";
const POLL_MS = 1500, HIDDEN_POLL_MS = 15000;

export const storedKey = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function keepKey(key, forGood) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  if (key) (forGood ? localStorage : sessionStorage).setItem(KEY, key);
}

// A person who has signed in may have several tenants.
export const storedTenant = () => sessionStorage.getItem(TENANT);

export const chooseTenant = (tenant) => sessionStorage.setItem(TENANT, tenant ?? "");

export class Problem extends Error {
  constructor({ type = "", status = 0, detail, errors = [], columns = [], option = null }) {
    super(problemText({ type, detail, option, errors }));
    Object.assign(this, { code: type.split(":").pop(), status, errors, columns, option });
  }
}

export function address(path, query = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [value].flat().map((one) => [name, one]) : []));
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

function headersFor(wait) {
  const headers = {};
  if (storedKey()) headers.Authorization = `Bearer ${storedKey()}`;
  if (storedTenant()) headers["Paribus-Tenant"] = storedTenant();
  if (wait) headers.Prefer = `wait=${wait}`;
  return headers;
}

export async function call(path, { wait, ...options } = {}) {
  const reply = await fetch(`v1/${path}`, { ...options, headers: headersFor(wait), cache: "no-store" }).catch(() => {
    throw new Problem({ detail: "The service does not answer." });
  });
  if (reply.ok) return reply;
  const fallback = { status: reply.status, detail: `The service answered ${reply.status}.` };
  throw new Problem(await reply.json().catch(() => fallback));
}

export const get = async (path, query, options) => (await call(address(path, query), options)).json();

export async function post(path, body, options) {
  return (await call(path, { ...options, method: "POST", body: JSON.stringify(body) })).json();
}

// `fetch` cannot tell how much of a file has gone.
export const send = (path, file, { signal, onProgress }) =>
  new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", `v1/${path}`);
    for (const header of Object.entries(headersFor(60))) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    request.onloadend = () => {
      const detail = "The file did not reach the service. If you have changed it, choose it again.";
      if (request.status >= 200 && request.status < 300) resolve(request.response);
      else reject(new Problem(request.response ?? { detail }));
    };
    signal.onabort = () => request.abort();
    request.send(file);
  });

export function notify(text) {
  const notice = document.getElementById("notice");
  if (notice.textContent !== text) notice.textContent = text;
}

// Repeats `step` until it returns true. An outage only delays it.
export async function poll(step) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, document.hidden ? HIDDEN_POLL_MS : POLL_MS));
    try {
      const isDone = await step();
      notify("");
      if (isDone) return;
    } catch (error) {
      if (!(error instanceof Problem) || (error.status >= 400 && error.status < 500)) throw error;
      notify(`${error.message} Trying again …`);
    }
  }
}
