// The server draws every screen. This sends the forms, keeps drafts, and gives Review its keys.

const CHECK_MS = 3000;
const byId = (id) => document.getElementById(id);
const main = byId("main");
const items = [...main.querySelectorAll(".item")];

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

const draftKey = (store, name = "") => `onemind draft ${store} ${name}`;

// The newest first.
function draftsOf(store) {
  const stored = Object.entries(localStorage).filter(([key]) => key.startsWith(draftKey(store)));
  return stored.map(([key, json]) => ({ key, json, ...JSON.parse(json) })).sort((a, b) => b.time - a.time);
}

function listDrafts(notice) {
  for (const path of new Set(draftsOf(notice.dataset.draftsOf).map((draft) => draft.path))) {
    const link = Object.assign(document.createElement("a"), { href: `edit?${new URLSearchParams({ path })}`, textContent: path });
    notice.append(notice.hidden ? "" : ", ", link);
    notice.hidden = false;
  }
}

// A draft keeps the version that it was begun on, so that it is merged from there however late it is saved.
// If another tab has changed it, this one leaves it alone, and keeps a draft of its own.
function keepDraft(form) {
  const { path, text, version } = form.elements;
  const drafts = draftsOf(form.dataset.draftIn).filter((each) => each.path === path.value);
  for (const saved of drafts.filter((each) => each.text === text.defaultValue)) localStorage.removeItem(saved.key);
  let draft = drafts.find((each) => each.text !== text.defaultValue);
  if (draft) [text.value, version.value] = [draft.text, draft.version];
  byId("restored").hidden = byId("discard").hidden = !draft;

  const isOurs = () => draft && localStorage.getItem(draft.key) === draft.json;
  const setKept = (isKept) => {
    byId("unkept").hidden = isKept;
    onbeforeunload = isKept ? null : (event) => event.preventDefault();
  };
  const drop = () => {
    if (isOurs()) localStorage.removeItem(draft.key);
    setKept(true);
  };
  text.addEventListener("input", () => {
    byId("discard").hidden = false;
    if (text.value === text.defaultValue) return drop();
    const key = isOurs() ? draft.key : draftKey(form.dataset.draftIn, crypto.randomUUID());
    const json = JSON.stringify({ path: path.value, text: text.value, version: version.value, time: Date.now() });
    try {
      localStorage.setItem(key, json);
      draft = { key, json };
      setKept(true);
    } catch {
      setKept(false);
    }
  });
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
  sessionStorage.setItem("last action", JSON.stringify({ said: answer.said, label, place: Math.max(items.indexOf(form), 0) }));
  if (answer.go && new URL(answer.go, location).href !== location.href) location.replace(answer.go);
  else location.reload();
}

// The focus returns to the switch that was pressed, or to the item that has taken the settled one's place.
function showLastAction() {
  const { said = "", label = "", place = 0 } = JSON.parse(sessionStorage.getItem("last action")) ?? {};
  sessionStorage.removeItem("last action");
  tell("said", said);
  const pressed = label && main.querySelector(`[aria-label="${CSS.escape(label)}"]`);
  (pressed || items[place] || items.at(-1))?.focus({ preventScroll: !place });
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight;
}

function onKey(event) {
  if (!items.length || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const item = document.activeElement.closest(".item");
  const step = { j: 1, k: -1 }[event.key];
  if (step) return items[item ? items.indexOf(item) + step : 0]?.focus();
  const button = item?.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!button) return;
  // After scrolling, the focus may be on another item than the one that is being read.
  if ([item.querySelector("h2"), button].some(isInView)) button.click();
  else item.scrollIntoView();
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
main.querySelectorAll("[data-draft-in]").forEach(keepDraft);
main.querySelectorAll("[data-drafts-of]").forEach(listDrafts);
byId("restart").append(` --port ${location.port}`); // a browser keeps drafts by port
showLastAction();
showTimes();
setTimeout(check, CHECK_MS);
