// A turn while its run streams. When the run ends, the server's own rendering takes its place.

import { chipFor } from "./composer.js";
import { announce, copyOf, fetchHtml, kept, pause, root, wordFor } from "./page.js";
import { fold } from "./turn.js";

const RENDER_PAUSE_MS = 200;

/** What has been shown of an answer. Only a finished one is stored on the server. */
const partialText = (id) => kept("sessionStorage", `text:${id}`);

export async function showPartialText(turn) {
  const text = partialText(turn.dataset.run);
  if (turn.querySelector(".prose")) return text.read() && text.write("");
  if (!text.read() || turn.dataset.waits) return;
  const prose = Object.assign(document.createElement("div"), { className: "prose text partial", textContent: text.read() });
  turn.querySelector("[data-outcome], [data-failure], footer").before(prose);
  await render(prose, text.read());
}

async function render(prose, text) {
  const html = await fetchHtml(`${root}web/markdown`, { json: { text } }).catch(() => null);
  prose.classList.toggle("text", !html);
  prose.replaceChildren(html ?? text);
}

export class LiveTurn {
  element = copyOf("live-turn");
  #steps = new Map();
  #text = "";
  #rendering = false;
  #isRepeat = { tool: false, text: false };

  constructor(message, fileNames) {
    this.element.querySelector(".said").textContent = message;
    this.element.querySelector(".files").append(...fileNames.map(chipFor));
    fold(this.element);
  }

  /** To take the place of a stored turn. */
  static for(turn) {
    const names = [...turn.querySelectorAll(".files bdi")].map((each) => each.textContent);
    return new LiveTurn(turn.querySelector(".said").textContent, names);
  }

  set isOffline(value) {
    this.element.querySelector("[data-offline]").hidden = !value;
  }

  /** A run that is joined again tells everything from the start. */
  expectRepeats() {
    this.#isRepeat = { tool: true, text: true };
  }

  show(type, event) {
    const replace = this.#isRepeat[type] || event.replace;
    this.#isRepeat[type] = this.isOffline = false;
    if (["step", "tool", "text"].includes(type)) this[type]({ ...event, replace });
  }

  step({ name, status }) {
    if (!this.#steps.has(name)) {
      this.#steps.set(name, this.element.querySelector(".steps").appendChild(document.createElement("li")));
    }
    const item = this.#steps.get(name);
    item.textContent = wordFor("steps", name);
    item.dataset.status = status;
    if (status === "started") announce(`${item.textContent}: ${wordFor("status", status)}`);
  }

  tool({ name, status, replace }) {
    const list = this.element.querySelector(".tools");
    if (replace) list.replaceChildren();
    const begun = [...list.children].find((item) => item.dataset.name === name && item.dataset.status === "started");
    const item = (status !== "started" && begun) || list.appendChild(copyOf("live-tool"));
    Object.assign(item.dataset, { name, status });
    item.querySelector("code").textContent = name;
    item.querySelector("span").textContent = wordFor("status", status);
  }

  text({ text, replace, run_id: id }) {
    this.#text = replace ? text : this.#text + text;
    partialText(id).write(this.#text);
    if (!this.#rendering) this.#render();
  }

  /** Keeps what has arrived on show, where there is no stored run to put in its place. */
  fail(notice, mayRetry) {
    this.isOffline = false;
    this.element.querySelector(".next").hidden = !mayRetry;
    this.element.classList.remove("live");
    this.element.removeAttribute("aria-busy");
    if (!this.#steps.size) this.element.querySelector(".steps").remove();
    this.element.querySelector(".next").before(notice);
  }

  /** One request at a time, always for the latest text, so that pieces cannot overtake. */
  async #render() {
    this.#rendering = true;
    const prose = this.element.querySelector(".prose");
    for (let shown = null; shown !== this.#text && this.element.isConnected; ) {
      shown = this.#text;
      await render(prose, shown);
      await pause(RENDER_PAUSE_MS + shown.length / 50);
    }
    this.#rendering = false;
  }
}
