// The server draws every screen. This sends the forms, keeps drafts, and gives Review its keys.

const CHECK_MS = 3000;
const byId = (id) => document.getElementById(id);
const main = byId("main");

// Messages put commands between backticks. Nothing else in them is markup.
function tell(id, text) {
  const parts = text.split("`").map((part, at) => (at % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part));
  byId(id).replaceChildren(...parts);
  byId(id).hidden = !text;
}

// Undefined if the server has gone. One that was started anew does not know this page's secret.
async function ask(address, options) {
  const response = await fetch(address, options).catch(() => undefined);
  byId("gone").hidden = Boolean(response) && response.status !== 403;
  return byId("gone").hidden ? response : undefined;
}

function showTimes() {
  for (const time of main.querySelectorAll("time")) time.title = new Date(time.dateTime).toLocaleString();
}

// A draft keeps the version that it was begun on, so that it is merged from there however late it is saved.
function keepDraft(form) {
  const key = `onemind draft ${form.dataset.draft}`;
  const { text, version } = form.elements;
  const draft = JSON.parse(localStorage.getItem(key));
  if (draft && draft.text !== text.defaultValue) {
    [text.value, version.value, byId("restored").hidden] = [draft.text, draft.version, false];
  }
  text.addEventListener("input", () => {
    try {
      localStorage.setItem(key, JSON.stringify({ text: text.value, version: version.value }));
      onbeforeunload = null;
    } catch {
      onbeforeunload = (event) => event.preventDefault(); // it is too long for the browser to keep
    }
  });
  const drop = () => {
    localStorage.removeItem(key);
    onbeforeunload = null;
  };
  form.addEventListener("done", drop);
  byId("discard").addEventListener("click", () => {
    drop();
    location.reload();
  });
}

let isSending = false;

async function send(event) {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (isSending) return;
  const body = JSON.stringify(Object.fromEntries(new FormData(form, event.submitter)), (_, v) => v.toWellFormed?.() ?? v);
  const label = event.submitter?.getAttribute("aria-label") ?? "";
  const typed = [...form.querySelectorAll("textarea")];
  const setSending = (value) => {
    main.ariaBusy = isSending = value;
    for (const field of typed) field.readOnly = value; // or what is typed meanwhile would be dropped with the draft
  };
  setSending(true);
  const response = await ask(form.getAttribute("action"), { method: "POST", body });
  const unexpected = { cause: "OneMind has a bug.", remedy: "The terminal of `onemind ui` has the details." };
  const answer = await response?.json().catch(() => unexpected);
  if (!response?.ok) {
    setSending(false);
    tell("said", "");
    return tell("refusal", answer ? `${answer.cause} ${answer.remedy}` : "");
  }
  form.dispatchEvent(new Event("done"));
  sessionStorage.setItem("last action", JSON.stringify({ said: answer.said, label }));
  if (answer.go && new URL(answer.go, location).href !== location.href) location.replace(answer.go);
  else location.reload();
}

function showLastAction() {
  const { said = "", label = "" } = JSON.parse(sessionStorage.getItem("last action")) ?? {};
  sessionStorage.removeItem("last action");
  tell("said", said);
  const pressed = label && main.querySelector(`[aria-label="${CSS.escape(label)}"]`);
  (pressed || main.querySelector(".item"))?.focus({ preventScroll: true });
}

function onKey(event) {
  const items = [...main.querySelectorAll(".item")];
  if (!items.length || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const item = document.activeElement.closest(".item");
  const step = { j: 1, k: -1 }[event.key];
  if (step) items[item ? items.indexOf(item) + step : 0]?.focus();
  else item?.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
}

let drawn = main.innerHTML;

async function check() {
  if ((await ask("alive")) && "live" in main.dataset && !document.hidden && !isSending) {
    const html = await (await ask(location.href))?.text();
    const fresh = new DOMParser().parseFromString(html ?? "", "text/html").getElementById("main");
    const isInUse = main.querySelector(":focus-visible") || !getSelection().isCollapsed;
    if (fresh && fresh.innerHTML !== drawn && !isInUse) {
      drawn = fresh.innerHTML;
      main.replaceChildren(...fresh.childNodes);
      showTimes();
    }
  }
  setTimeout(check, CHECK_MS);
}

document.addEventListener("submit", send);
document.addEventListener("keydown", onKey);
main.querySelectorAll("[data-draft]").forEach(keepDraft);
showLastAction();
showTimes();
setTimeout(check, CHECK_MS);
