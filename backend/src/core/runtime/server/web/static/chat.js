import { LiveTurn } from "./live-turn.js";
import { Failure, announce, cancelRun, composing, failureNotice, fetchHtml, kept, request, root, streamRun, words } from "./page.js";

const POLL_MS = 2000;

const composer = document.getElementById("composer");
const scroller = document.getElementById("scroller");
const turns = document.getElementById("turns");
const { message: box, send: sendButton, stop: stopButton } = composer.elements;
const { scenario, session } = composer.dataset;
const draft = kept("sessionStorage", session);

/** The run that is streaming, if any: its `id` once known, and its `aborter`. */
let current = null;
let atBottom = true;

async function say(message) {
  if (current || !message.trim()) return;
  const live = new LiveTurn(message);
  turns.append(live.element);
  atBottom = true;
  const began = await follow(live, "api/runs", { message, scenario: scenario || null, session_id: session });
  if (!began && !box.value) setDraft(message);
}

function resume(turn, decision) {
  if (current) return;
  const id = turn.dataset.run;
  const live = new LiveTurn(turn.querySelector(".said").textContent);
  turn.replaceWith(live.element);
  live.element.focus({ preventScroll: true });
  follow(live, `api/runs/${id}/resume`, decision, id);
}

/** Streams a run into `live`, and returns whether there came to be one. */
async function follow(live, path, body, id = null) {
  const run = { id, aborter: new AbortController() };
  let failure = null;
  setCurrent(run);
  try {
    await streamRun(run, path, body, (type, event) => ["step", "tool", "text"].includes(type) && live[type](event));
  } catch (error) {
    failure = run.aborter.signal.aborted ? new Failure({ code: "cancelled" }) : error;
    run.id ??= error.runId;
  }
  const turn = run.id && (await reload(live.element, run.id));
  if (!turn) {
    live.fail(failureNotice(failure));
  } else if (failure && !["failed", "parked", "cancelled"].includes(turn.dataset.status)) {
    turn.querySelector("footer").before(failureNotice(failure));
  }
  setCurrent(null);
  listConversations();
  return Boolean(run.id);
}

/** Puts the stored turn in place of `element`. */
async function reload(element, id) {
  const turn = (await fetchHtml(`${root}web/turns/${id}`).catch(() => null))?.firstElementChild;
  if (!turn) return null;
  const hadFocus = element.contains(document.activeElement);
  element.replaceWith(turn);
  if (hadFocus) turn.focus({ preventScroll: true });
  announce(turn.querySelector("[data-outcome], .notice-title").textContent);
  return turn;
}

/** The score is sent at once, since most people write no comment. */
async function rate(turn, score) {
  const form = turn.querySelector(".comment");
  const isComment = score === undefined;
  score ??= Number(turn.querySelector("[data-score][aria-pressed=true]").dataset.score);
  turn.querySelector("footer + [data-failure]")?.remove();
  try {
    const json = { score, comment: form.elements.comment.value };
    await request(`${root}api/runs/${turn.dataset.run}/feedback`, { json });
  } catch (error) {
    return turn.querySelector("footer").after(failureNotice(error));
  }
  for (const button of turn.querySelectorAll("[data-score]")) button.ariaPressed = Number(button.dataset.score) === score;
  form.hidden = isComment;
  (isComment ? turn.querySelector("[data-score][aria-pressed=true]") : form.elements.comment).focus();
  announce(words.script.rated);
}

async function listConversations() {
  const query = new URLSearchParams({ session });
  const list = await fetchHtml(`${root}web/conversations/${scenario}?${query}`).catch(() => null);
  if (list) document.getElementById("recent").replaceWith(list);
}

async function stop() {
  const run = current;
  // Hanging up cancels too, but says nothing of when the run has been stored as stopped.
  if (run?.id) await cancelRun(run.id);
  run?.aborter.abort();
}

function setCurrent(run) {
  const onButton = [sendButton, stopButton].includes(document.activeElement);
  current = run;
  sendButton.hidden = Boolean(run);
  stopButton.hidden = !run;
  for (const button of turns.querySelectorAll(".approval button, [data-retry], [data-say]")) {
    button.disabled = Boolean(run);
  }
  if (onButton) box.focus();
}

function setDraft(text) {
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  draft.write(text);
}

/** A run that goes on in another window, or that has not yet noticed this one's reload. */
async function watchOtherRuns() {
  for (const turn of turns.querySelectorAll('.turn:is([data-status="queued"], [data-status="running"])')) {
    const report = await request(`${root}api/runs/${turn.dataset.run}`)
      .then((response) => response.json())
      .catch(() => null);
    if (report && report.status !== turn.dataset.status) await reload(turn, turn.dataset.run);
  }
  setTimeout(watchOtherRuns, POLL_MS);
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const message = box.value;
  if (current || !message.trim()) return;
  setDraft("");
  say(message);
});

box.addEventListener("input", () => setDraft(box.value));
stopButton.addEventListener("click", stop);
// Leaving cancels the run for good, so the browser asks first.
window.addEventListener("beforeunload", (event) => current && event.preventDefault());

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
  event.preventDefault();
  composer.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  const closesSomething = () => document.querySelector("dialog[open], :popover-open");
  if (event.key === "Escape" && !composing(event) && !closesSomething()) stop();
});

scroller.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  // The second click of a double one may land on the next approval, which nobody has read.
  if (!button || clicks > 1) return;
  const turn = button.closest(".turn");
  const { dataset } = button;
  if ("say" in dataset) {
    box.focus();
    say(dataset.say);
  } else if ("approve" in dataset) {
    resume(turn, { approve: true, call_id: button.form.dataset.call });
  } else if ("retry" in dataset) {
    resume(turn, {});
  } else if ("score" in dataset) {
    rate(turn, Number(dataset.score));
  } else if ("cancel" in dataset) {
    cancelRun(turn.dataset.run).then(() => reload(turn, turn.dataset.run));
  }
});

turns.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.matches(".comment")) return rate(form.closest(".turn"));
  const { answer, reason } = form.elements;
  const decision = answer ? { answer: answer.value } : { approve: false, reason: reason.value.trim() || null };
  resume(form.closest(".turn"), { ...decision, call_id: form.dataset.call });
});

// Follow a growing answer, unless the reader has scrolled up.
let lastTop = 0;
scroller.addEventListener("scroll", () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  atBottom = scrollHeight - scrollTop - clientHeight < 40 || (atBottom && scrollTop >= lastTop);
  lastTop = scrollTop;
});
new ResizeObserver(() => {
  if (atBottom && turns.children.length) scroller.scrollTop = scroller.scrollHeight;
}).observe(turns);

setDraft(box.value || draft.read());
// On a phone, focus would raise the keyboard over the examples.
if (matchMedia("(pointer: fine)").matches) box.focus();
watchOtherRuns();
