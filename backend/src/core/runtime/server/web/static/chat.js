// Sends messages and decisions, and follows their runs. A run goes on without this page.

import { box, composer, encoded, isEmpty, write, written } from "./composer.js";
import { listConversations } from "./conversations.js";
import { onDecision } from "./decisions.js";
import { LiveTurn, showPartialText } from "./live-turn.js";
import { Failure, announce, cancelRun, composing, failureNotice, fetchHtml, pause, root, streamRun } from "./page.js";
import { complain, fold } from "./turn.js";

const RECONNECT_MS = 1500;
const POLL_MS = 3000;
const IN_PROGRESS = ':is([data-status="queued"], [data-status="running"])';

const scroller = document.getElementById("scroller");
const turns = document.getElementById("turns");
const { send: sendButton, stop: stopButton } = composer.elements;
const { scenario, session } = composer.dataset;

/** The run that is being followed, if any: its `id` once known, and its `live` turn. */
let current = null;
let isFollowingText = true;

async function say(message) {
  if (current || isEmpty(message)) return;
  const run = { id: null, live: new LiveTurn(message.text, message.files.map((file) => file.name)) };
  turns.append(run.live.element);
  isFollowingText = true;
  await follow(run, async () => {
    const files = await Promise.all(message.files.map(encoded));
    return listen(run, "api/runs", { message: message.text, files, scenario: scenario || null, session_id: session, detach: true });
  });
  if (run.id) return;
  run.live.element.unsent = message;
  if (isEmpty(written())) write(message);
}

/** The stored turn stays until the run is heard from, so that a failed request loses nothing. */
async function resume(turn, decision) {
  if (current) return;
  const run = { id: turn.dataset.run, live: LiveTurn.for(turn), turn };
  isFollowingText = true;
  await follow(run, () => listen(run, `api/runs/${run.id}/resume`, { ...decision, detach: true }));
}

function rejoin(turn) {
  const run = { id: turn.dataset.run, live: LiveTurn.for(turn), turn };
  return follow(run, () => listenAgain(run));
}

const listenAgain = (run) => listen(run, `api/runs/${run.id}/result?stream=true`);

function listen(run, path, body) {
  run.live.expectRepeats();
  return streamRun(run, path, body, (type, event) => {
    if (run.turn) swap(run.turn, run.live.element);
    run.turn = null;
    run.live.show(type, event);
    if (run.wantsToStop) stop();
  });
}

/** Until the run has ended or paused, through any number of lost connections. */
async function follow(run, begin) {
  setCurrent(run);
  let failure = await begin().catch((error) => error);
  run.id ??= failure?.runId;
  while (run.id) {
    const stored = await storedTurn(run.id).catch((error) => error);
    const isAway = stored instanceof Error;
    if (isAway ? run.turn && !run.turn.matches(IN_PROGRESS) : !stored.matches(IN_PROGRESS)) {
      settle(run, isAway ? run.turn : stored, failure);
      break;
    }
    if (isAway && ["unauthorized", "forbidden_tenant", "run_not_found"].includes(stored.code)) {
      if (run.turn) complain(run.turn, stored);
      else run.live.fail(failureNotice(stored), false);
      break;
    }
    run.live.isOffline = isAway;
    await pause(isAway || run.hasRejoined ? RECONNECT_MS : 0);
    run.hasRejoined = true;
    failure = await listenAgain(run).catch((error) => error);
  }
  if (!run.id) run.live.fail(failureNotice(failure), !["usage", "too_large"].includes(failure.code));
  setCurrent(null);
  listConversations();
}

function settle(run, stored, failure) {
  const turn = failure && run.turn && isSame(run.turn, stored) ? run.turn : place(run.turn ?? run.live.element, stored);
  const speaksForItself = turn !== run.turn && (!(failure instanceof Failure) || failure.code === "network" || turn.matches('[data-status="cancelled"], :has([data-failure])'));
  if (failure && !speaksForItself) complain(turn, failure);
}

const storedTurn = async (id) => (await fetchHtml(`${root}web/turns/${id}`)).firstElementChild;
const isSame = (a, b) => ["status", "waits"].every((name) => a.dataset[name] === b.dataset[name]);

function place(element, turn) {
  swap(element, turn);
  fold(turn);
  showPartialText(turn);
  announce(turn.querySelector("[data-outcome], .notice-title")?.textContent ?? "");
  return turn;
}

function swap(old, now) {
  const hadFocus = old.contains(document.activeElement) || document.activeElement === document.body;
  old.replaceWith(now);
  if (hadFocus) now.focus({ preventScroll: true });
}

/** A message whose reply never came may still have arrived, and must not be run twice. */
async function sayAgain(turn) {
  const message = turn.unsent ?? { text: turn.querySelector(".said").textContent, files: [] };
  if (turn.unsent) {
    const page = await fetchHtml(location.href).catch(() => null);
    if (!page || current || !turn.isConnected) return;
    if (box.value === message.text) write({ text: "" });
    const last = [...page.querySelectorAll("#turns .turn")].at(-1);
    const isNew = last && !turns.querySelector(`[data-run="${last.dataset.run}"]`);
    if (isNew && last.querySelector(".said").textContent === message.text) {
      return place(turn, last).matches(IN_PROGRESS) && rejoin(last);
    }
    turn.remove();
  }
  say(message);
}

async function stop() {
  const run = current;
  if (!run) return;
  run.wantsToStop = !run.id;
  if (run.id) await cancelRun(run.id).catch((error) => document.getElementById("trouble").replaceChildren(failureNotice(error)));
}

function setCurrent(run) {
  const onButton = [sendButton, stopButton].includes(document.activeElement);
  current = run;
  sendButton.hidden = Boolean(run);
  stopButton.hidden = !run;
  for (const button of turns.querySelectorAll(".approval button, [data-retry], [data-again], [data-say]")) {
    button.disabled = Boolean(run);
  }
  if (onButton) box.focus();
}

/** A run that was going on as the page loaded, or a paused one that is decided elsewhere. */
async function watch() {
  for (;;) {
    const going = turns.querySelector(`.turn${IN_PROGRESS}:not(:has([data-trouble]))`);
    if (going && !current) await rejoin(going);
    await pause(POLL_MS);
    const last = [...turns.querySelectorAll('.turn[data-status^="awaiting"]')].at(-1);
    const stored = last && !current && !document.hidden && (await storedTurn(last.dataset.run).catch(() => null));
    if (stored && !current && last.isConnected && !isSame(last, stored)) place(last, stored);
  }
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const message = written();
  if (current || isEmpty(message)) return;
  write({ text: "" });
  say(message);
});

stopButton.addEventListener("click", stop);
onDecision(turns, resume);

document.addEventListener("keydown", (event) => {
  const closesSomething = () => document.querySelector("dialog[open], :popover-open");
  if (event.key === "Escape" && !composing(event) && !closesSomething()) stop();
});

scroller.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-say], [data-again]");
  if (!button || clicks > 1) return;
  box.focus();
  if ("say" in button.dataset) say({ text: button.dataset.say, files: [] });
  else sayAgain(button.closest(".turn"));
});

// Follow a growing answer until its start reaches the top, unless the reader has scrolled.
for (const type of ["wheel", "touchmove", "pointerdown", "keydown"]) {
  scroller.addEventListener(type, () => (isFollowingText = false), { passive: true });
}
new ResizeObserver(() => {
  const reply = turns.querySelector(".turn:last-child .reply");
  if (isFollowingText && reply) scroller.scrollTop = reply.offsetTop - 24;
}).observe(turns);

for (const turn of turns.querySelectorAll(".turn")) {
  fold(turn);
  showPartialText(turn);
}
watch();
