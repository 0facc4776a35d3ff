// What every page shares: words, requests, announcements, dialogs and local times.

export const words = JSON.parse(document.getElementById("words").textContent);
export const { root, tenant } = document.documentElement.dataset;
/** With it the server refuses a request once the browser has signed in as another tenant. */
export const tenantHeader = tenant ? { "X-Crewyard-Tenant": encodeURIComponent(tenant) } : {};

export class Failure extends Error {
  constructor({ code, message = "", run_id = null }) {
    super(message);
    this.code = code;
    this.runId = run_id;
  }

  /** The API's error in a response's body, which a proxy may have replaced with its own. */
  static from(body) {
    try {
      return new Failure(JSON.parse(body).error);
    } catch {
      return new Failure({ code: "error" });
    }
  }
}

/** A step, status or error that we have no words for stands as it is. */
export function wordFor(section, name, otherwise = name) {
  return Object.hasOwn(words[section], name) ? words[section][name] : otherwise;
}

export function explain(error) {
  if (!(error instanceof Failure)) return { title: words.errors.network, detail: "" };
  return { title: wordFor("errors", error.code, words.errors.error), detail: error.message };
}

export function failureNotice(error) {
  const notice = copyOf("failure");
  const { title, detail } = explain(error);
  notice.children[0].textContent = title;
  notice.children[1].textContent = detail;
  announce(title);
  return notice;
}

export async function request(url, { json, ...options } = {}) {
  const headers = { Accept: "application/json", ...tenantHeader };
  if (json !== undefined) {
    options = { method: "POST", body: JSON.stringify(json), ...options };
    headers["Content-Type"] = "application/json";
  }
  const response = await fetch(url, { ...options, headers });
  if (!response.ok) throw Failure.from(await response.text());
  return response;
}

/** HTML that the server rendered and escaped. No other text is ever parsed as markup. */
export async function fetchHtml(url, options) {
  const holder = document.createElement("template");
  holder.innerHTML = await (await request(url, options)).text();
  showLocalTimes(holder.content);
  return holder.content;
}

/** Returns a function that takes server-sent text, in pieces cut anywhere. */
export function eventReader(onEvent) {
  let rest = "";
  return (text) => {
    const blocks = (rest + text).split(/\r?\n\r?\n/);
    rest = blocks.pop();
    for (const block of blocks) {
      const lines = block.split(/\r?\n/);
      const field = (name) => lines.filter((line) => line.startsWith(name)).map((line) => line.slice(name.length));
      const [type] = field("event:");
      if (type) onEvent(type.trim(), JSON.parse(field("data:").join("\n")));
    }
  };
}

/** Posts `body`, if any, and passes on the run's events until its result. It sets `run.id`. */
export async function streamRun(run, path, body, onEvent) {
  const response = await request(root + path, { json: body && { ...body, stream: true }, signal: run.aborter?.signal });
  let ended = false;
  const read = eventReader((type, event) => {
    if (type === "error") throw new Failure(event.error);
    run.id = event.run_id;
    if (type === "result") ended = true;
    else onEvent(type, event);
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece; !(piece = await reader.read()).done; ) read(piece.value);
  if (!ended) throw new Failure({ code: "network" });
}

export function cancelRun(id) {
  return request(`${root}api/runs/${id}/cancel`, { method: "POST" });
}

// Enter and Escape also end an input method's composition. Safari reports that only as key 229.
export const composing = (event) => event.isComposing || event.keyCode === 229;

/** A text in localStorage or sessionStorage. Where that is full or off, it is only not kept. */
export function kept(storage, name) {
  const use = (work) => {
    try {
      return work(window[storage], `crewyard:${root}:${name}`) ?? "";
    } catch {
      return "";
    }
  };
  return {
    read: () => use((store, key) => store.getItem(key)),
    write: (text) => use((store, key) => store.setItem(key, text)),
  };
}

export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

/** Opens a dialog, and tells whether it was closed with a button that has a value. */
export function confirmed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue !== "")));
}

export function copyOf(templateId) {
  return document.getElementById(templateId).content.firstElementChild.cloneNode(true);
}

export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

function showLocalTimes(within) {
  const { lang } = document.documentElement;
  const locale = navigator.languages.find((name) => name.slice(0, 2) === lang.slice(0, 2)) ?? lang;
  const format = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
  for (const time of within.querySelectorAll("time[datetime]")) {
    time.textContent = format.format(new Date(time.dateTime));
  }
}

showLocalTimes(document);
// A day in a search is the reader's own, as the times on the page are.
for (const field of document.getElementsByName("utc_offset")) field.value = -new Date().getTimezoneOffset();

document.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target instanceof HTMLDialogElement) {
    const box = target.getBoundingClientRect();
    if (x < box.left || x > box.right || y < box.top || y > box.bottom) target.close();
  }
});
