// The studio's editor. A draft stays in the browser until it is published.

import { announce, copyOf, failureNotice, fetchHtml, kept, request, root } from "./page.js";

const CHECK_PAUSE_MS = 400;

const studio = document.getElementById("studio");
const originals = JSON.parse(document.getElementById("originals").textContent);
const conflicts = document.getElementById("conflicts");
const { trial, replay, publish } = document.forms;
const editors = new Map([...studio.querySelectorAll(".editor")].map((each) => [each.dataset.text, each]));
const stored = kept("localStorage", "studio");

/** By text's name: what it was when the edit began, and what it is to be. */
const readDraft = () => JSON.parse(stored.read() || "{}");
let draft = readDraft();
let hasErrors = false;
let checks = 0;

function asked() {
  const { base, scenario } = studio.dataset;
  const edits = Object.entries(draft).filter(([name, { old }]) => old === originals[name]);
  const changes = Object.fromEntries(edits.map(([name, { text }]) => [name, text]));
  return { base: Number(base) || null, scenario: scenario || null, changes };
}

/** Null takes the edit back. */
function edit(name, text) {
  if (text === null || text.trim() === originals[name]) delete draft[name];
  else draft[name] = { old: originals[name], text };
  stored.write(JSON.stringify(draft));
  for (const output of studio.querySelectorAll("[data-output]")) output.classList.add("stale");
  showDraft();
}

function showDraft() {
  const { changes } = asked();
  for (const [name, editor] of editors) {
    const box = editor.querySelector("textarea");
    const text = changes[name] ?? originals[name];
    if (box.value.trim() !== text.trim()) box.value = text;
    editor.querySelector("[data-undo]").hidden = !(name in changes);
    fit(box);
  }
  const list = document.getElementById("edited");
  list.textContent = Object.keys(changes).join(", ") || list.dataset.none;
  const overtaken = Object.entries(draft).filter(([name]) => !(name in changes));
  conflicts.replaceChildren(...overtaken.map(([name, { text }]) => conflictOver(name, text)));
  allowPublishing();
  const own = ++checks;
  setTimeout(() => own === checks && check(own), CHECK_PAUSE_MS);
}

/** Somebody else has changed or removed a text that this draft edits. */
function conflictOver(name, mine) {
  const notice = copyOf("conflict");
  notice.querySelector("[data-name]").textContent = name;
  notice.querySelector("[data-theirs]").textContent = originals[name] ?? "–";
  notice.querySelector("[data-mine]").textContent = mine;
  notice.querySelector("[value=mine]").hidden = !(name in originals);
  for (const button of notice.querySelectorAll("button")) {
    button.onclick = () => edit(name, button.value === "mine" ? mine : null);
  }
  return notice;
}

async function check(own) {
  const reply = await request(`${root}web/studio/check`, { json: asked() }).catch(() => null);
  const found = reply && (await reply.json());
  if (!found || own !== checks) return;
  for (const list of studio.querySelectorAll(".findings")) list.replaceChildren();
  for (const { text, message, is_error: isError } of found) {
    const beside = editors.get(text)?.querySelector(".findings");
    const item = Object.assign(document.createElement("li"), { className: isError ? "error" : "" });
    item.textContent = beside || !text ? message : `${text}: ${message}`;
    (beside ?? document.getElementById("findings")).append(item);
  }
  for (const editor of editors.values()) {
    editor.querySelector("textarea").ariaInvalid = Boolean(editor.querySelector(".error"));
  }
  hasErrors = found.some((each) => each.is_error);
  allowPublishing();
}

function allowPublishing() {
  const isSame = studio.dataset.base && !Object.keys(draft).length;
  publish.elements.go.disabled = Boolean(hasErrors || isSame || conflicts.children.length);
}

function fit(box) {
  const { scrollY } = window;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + 2}px`;
  window.scrollTo({ top: scrollY });
}

/** Shows in the form what `work` gives, or why it failed. */
function answer(form, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const output = form.querySelector("[data-output]");
    if (form.ariaBusy) return;
    form.ariaBusy = true;
    output.replaceChildren((await work(event.submitter?.value).catch(failureNotice)) ?? "");
    output.classList.remove("stale");
    form.ariaBusy = null;
    announce(output.firstElementChild?.textContent ?? "");
  });
}

answer(trial, (action) => {
  const boxes = [...trial.querySelectorAll("[data-input]")];
  const inputs = Object.fromEntries(boxes.map((box) => [box.dataset.input, box.value]));
  const json = { ...asked(), message: trial.elements.message.value, inputs };
  return fetchHtml(`${root}web/studio/${action}`, { json });
});

answer(replay, (action) => {
  const { last, rating, judged } = replay.elements;
  const chosen = { last: Number(last.value), rating: rating.value || null, judged: judged.checked };
  // What was confirmed is the cost that is on show, and an edit since then may have raised it.
  const confirmed = action === "confirmed" && !replay.querySelector(".stale");
  return fetchHtml(`${root}web/studio/replay`, { json: { ...asked(), ...chosen, confirmed } });
});

answer(publish, async () => {
  const json = { ...asked(), note: publish.elements.note.value, latest: Number(studio.dataset.latest) };
  const { version } = await (await request(`${root}web/studio/publish`, { json })).json();
  stored.write("");
  location.assign(`${root}studio/versions/#version-${version}`);
});

replay.addEventListener("input", () => replay.querySelector("[data-output]").classList.add("stale"));

for (const [name, editor] of editors) {
  editor.addEventListener("input", ({ target }) => edit(name, target.value));
  editor.querySelector("[data-undo]").addEventListener("click", () => {
    edit(name, null);
    editor.querySelector("textarea").focus();
  });
}

// Other tabs of this browser share the draft.
window.addEventListener("storage", () => {
  draft = readDraft();
  showDraft();
});

for (const [name, { text }] of Object.entries(draft)) {
  if (text.trim() === originals[name]) delete draft[name];
}
showDraft();
