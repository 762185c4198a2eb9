// Calls of the public API. The key or token stays in this browser, and travels only in a header.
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
    super(detail);
    Object.assign(this, { code: type.split(":").pop(), status, errors, columns, option });
  }
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export async function call(path, { wait, ...options } = {}) {
  const headers = {};
  if (storedKey()) headers.Authorization = `Bearer ${storedKey()}`;
  if (storedTenant()) headers["Paribus-Tenant"] = storedTenant();
  if (wait) headers.Prefer = `wait=${wait}`;
  const reply = await fetch(`v1/${path}`, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Problem({ detail: "The service does not answer." });
  });
  if (reply.ok) return reply;
  const fallback = { status: reply.status, detail: `The service answered ${reply.status}.` };
  throw new Problem(await reply.json().catch(() => fallback));
}

export const get = async (path, query, options) => (await call(address(path, query), options)).json();

export async function post(path, body, options) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  return (await call(path, { ...options, method: "POST", body: sent })).json();
}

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
