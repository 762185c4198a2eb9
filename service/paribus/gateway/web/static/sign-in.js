// Who is using the console: asking for a key, single sign-on, and the name at the top of each page.
import { Problem, chooseTenant, get, keepKey, storedKey, storedTenant } from "./api.js";
import { actions, blame, field, form, h, own, put, setOptions, show } from "./elements.js";

// These two stay in the tab's own storage: a sign-in that is under way, and one that has succeeded.
const PENDING = "paribus-sign-in", TENANTS = "paribus-tenants";
const hasSignOn = "signOn" in document.body.dataset, who = document.getElementById("who");
const redirect = new URL("signed-in", document.baseURI).href;
const stored = (name) => JSON.parse(sessionStorage.getItem(name));

async function signOn(step, fields) {
  const body = new URLSearchParams({ ...fields, redirect_uri: redirect });
  const reply = await fetch(`sign-in/${step}`, { method: "POST", body }).catch(() => null);
  const answer = await reply?.json().catch(() => null);
  if (!reply?.ok) throw new Problem(answer ?? { detail: "The service does not answer." });
  return answer;
}

function forget() {
  keepKey(null);
  chooseTenant(null);
  sessionStorage.removeItem(TENANTS);
  put(who);
}

function signInButton(back, fault) {
  const error = h("p", { class: "error", role: "alert" }, fault);
  async function start() {
    try {
      const { url, ...pending } = await signOn("start");
      sessionStorage.setItem(PENDING, JSON.stringify({ ...pending, back }));
      location.assign(url);
    } catch (problem) {
      error.textContent = problem.message;
    }
  }
  return [actions(h("button", { class: "primary", onclick: start }, "Sign in with your organisation")), error];
}

// Shows the ways in. A sign-in leads to `back`, and a good key to `proceed`.
export function askWho({ back = location.href, proceed = () => location.replace(back), fault }) {
  if (document.getElementById("ways-in")) return;
  const why = fault ?? (stored(TENANTS) && "Your sign-in has expired.");
  forget();
  const key = field("API key", h("input", { type: "password", autocomplete: "off" }));
  const remember = h("input", { type: "checkbox" });
  async function submit() {
    const text = key.control.value.trim();
    if (!/^[ -~]+$/.test(text)) return blame(key, "Paste the key that the operator gave you.");
    keepKey(text, remember.checked);
    try {
      await get("usage");
    } catch (problem) {
      keepKey(null);
      return blame(key, problem.status === 401 ? "That key was refused." : problem.message);
    }
    proceed();
  }
  const choice = h("label", { class: "check" }, remember, "Remember it in this browser");
  const byKey = form({ label: "Continue", submit, kind: "narrow" }, key, choice);
  const ways = h("div", { id: "ways-in" }, hasSignOn && [signInButton(back, why), h("h2", {}, "Or use a key")], byKey);
  show(hasSignOn ? "Sign in" : "This service needs a key", ways);
  ways.querySelector("button, input").focus();
}

// The page to which the provider sends the browser back.
export async function signedInPage() {
  const given = new URLSearchParams(location.search), pending = stored(PENDING);
  const back = pending?.back ?? document.baseURI;
  sessionStorage.removeItem(PENDING);
  history.replaceState(null, "", redirect);
  if (given.has("error")) return askWho({ back, fault: "The provider did not sign you in." });
  if (!pending || given.get("state") !== pending.state) {
    return askWho({ back, fault: "This sign-in was not begun in this tab. Sign in again." });
  }
  try {
    const { token, tenants } = await signOn("finish", { code: given.get("code"), verifier: pending.verifier });
    keepKey(token);
    sessionStorage.setItem(TENANTS, JSON.stringify(tenants));
    location.replace(back);
  } catch (problem) {
    askWho({ back, fault: problem.message });
  }
}

export async function showWho() {
  if (!storedKey()) return;
  const tenants = stored(TENANTS), name = h("span");
  const leave = () => {
    forget();
    location.reload();
  };
  put(who, name, h("button", { class: "quiet", onclick: leave }, tenants ? "Sign out" : "Forget the key"));
  // The page's own requests report any problem.
  const usage = await get("usage").catch(() => null);
  if (usage) put(name, own(usage.actor), `, ${usage.role} in `, !(tenants?.length > 1) && own(usage.tenant));
  if (!(tenants?.length > 1)) return;
  const onchange = (event) => {
    chooseTenant(event.target.value);
    location.assign(document.baseURI);
  };
  const choice = h("select", { "aria-label": "Tenant", onchange });
  name.after(setOptions(choice, tenants.map((one) => [one, one]), usage?.tenant ?? storedTenant()));
}
