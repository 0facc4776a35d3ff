// The inbox and a run's page. After a decision, the run is shown as the server now has it.

import { onDecision } from "./decisions.js";
import { announce, cancelRun, failureNotice, fetchHtml, pause, request, root } from "./page.js";

const POLL_MS = 3000;

const main = document.getElementById("content");

async function act(element, work) {
  if (element.ariaBusy) return;
  element.ariaBusy = true;
  element.querySelector("[data-trouble]")?.remove();
  const failure = await work().then(() => null, (error) => error);
  // A request that was refused leaves the controls, with what was typed in them.
  const hasRun = failure?.runId && failure.code !== "usage";
  const now = ((!failure || hasRun) && (await refresh(element))) || element;
  element.ariaBusy = null;
  if (failure && (now === element || !now.querySelector("[data-failure]"))) {
    const notice = failureNotice(failure);
    notice.dataset.trouble = "";
    if (now.isConnected) now.firstElementChild.after(notice);
    else main.querySelector("header").after(notice);
  }
}

/** Gives what has taken the element's place. In the inbox, a run that no longer waits is removed. */
async function refresh(element) {
  const page = await fetchHtml(location.href).catch(() => null);
  if (!page) return null;
  const fresh = page.querySelector(`[data-run="${element.dataset.run}"]`);
  const total = page.getElementById("total");
  if (total) document.getElementById("total").replaceWith(total);
  if (fresh) element.replaceWith(fresh);
  else element.remove();
  (fresh ?? main).focus({ preventScroll: true });
  announce((total ?? fresh.querySelector(".tag")).textContent);
  return fresh ?? element;
}

async function watch() {
  for (; ; await pause(POLL_MS)) {
    const element = main.querySelector('[data-run]:is([data-status="queued"], [data-status="running"])');
    if (!element || document.hidden) continue;
    const reply = await request(`${root}api/runs/${element.dataset.run}`).catch(() => null);
    if (reply && (await reply.json()).status !== element.dataset.status) await refresh(element);
  }
}

onDecision(main, (element, decision) => {
  const json = { ...decision, detach: true };
  act(element, () => request(`${root}api/runs/${element.dataset.run}/resume`, { json }));
});

main.addEventListener("click", ({ target, detail: clicks }) => {
  const element = clicks <= 1 && target.closest("[data-cancel]")?.closest("[data-run]");
  if (element) act(element, () => cancelRun(element.dataset.run));
});

watch();
