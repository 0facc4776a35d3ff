// A search while it runs. When it ends, the server's page for it takes over.

import { announce, cancelRun, composing, failureNotice, request, root, streamRun, wordFor } from "./page.js";

const POLL_MS = 2000;

const form = document.getElementById("demand");
const stored = document.getElementById("search")?.dataset;
const startButton = document.querySelector("[data-start]");
const stopButton = document.querySelector("[data-stop]");
const stages = document.querySelector(".stages");
const trouble = document.getElementById("trouble");

/** The run that is streaming, if any: its `id` once known, and its `aborter`. */
let current = null;

async function follow(path, body) {
  if (current) return;
  const run = { id: stored?.run, aborter: new AbortController() };
  let failure = null;
  setCurrent(run);
  try {
    await streamRun(run, path, body, (type, event) => type === "step" && showStage(event));
  } catch (error) {
    failure = run.aborter.signal.aborted ? null : error;
    run.id ??= error.runId;
  }
  setCurrent(null);
  if (failure && (stored || !run.id)) {
    trouble.replaceChildren(failureNotice(failure));
    trouble.hidden = false;
  } else if (run.id) {
    location.assign(`${root}search/${run.id}/`);
  }
}

/** A stage that comes round again keeps its place. */
function showStage({ name, status }) {
  const known = [...stages.children].find((item) => item.dataset.name === name);
  const item = known ?? stages.appendChild(document.createElement("li"));
  item.className = "tag";
  Object.assign(item.dataset, { name, status });
  item.textContent = `${wordFor("steps", name)}: ${wordFor("status", status)}`;
  if (status === "started") announce(item.textContent);
}

function setCurrent(run) {
  current = run;
  startButton.hidden = Boolean(run);
  stopButton.hidden = stages.hidden = !run;
  trouble.hidden = true;
  stages.replaceChildren();
}

async function stop() {
  const id = current?.id ?? stored?.run;
  if (id) await cancelRun(id).catch(() => null);
  if (current) current.aborter.abort();
  else if (stored) location.reload();
}

/** A search that a worker or another window has. */
async function watch(before) {
  const report = await request(`${root}api/runs/${stored.run}`)
    .then((response) => response.json())
    .catch(() => null);
  if (report && report.status !== before) location.reload();
  else setTimeout(watch, POLL_MS, before);
}

form?.addEventListener("submit", (event) => {
  event.preventDefault();
  follow("api/search", { demand: form.elements.demand.value, new: form.elements.unseen.checked });
});
form?.elements.demand.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
  event.preventDefault();
  form.requestSubmit();
});
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-choice]");
  if (!button) return;
  const json = { subject: button.dataset.subject, choice: button.ariaPressed === "true" ? null : button.dataset.choice };
  document.querySelector("[data-trouble]")?.remove();
  try {
    const all = await (await request(`${root}api/search/choices`, { json })).json();
    for (const each of document.querySelectorAll("[data-choice]")) {
      each.ariaPressed = all.some(({ subject, choice }) => subject === each.dataset.subject && choice === each.dataset.choice);
    }
  } catch (error) {
    const notice = failureNotice(error);
    notice.dataset.trouble = "";
    button.closest(".card").after(notice);
  }
});
if (stored) startButton?.addEventListener("click", () => follow(`api/runs/${stored.run}/resume`, {}));
stopButton?.addEventListener("click", stop);
// Leaving cancels the run for good, so the browser asks first.
window.addEventListener("beforeunload", (event) => current && event.preventDefault());
if (stored?.inProgress) watch(stored.inProgress);
