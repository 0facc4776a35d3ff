// A turn while its run streams. When the run ends, the server's own rendering takes its place.

import { announce, copyOf, fetchHtml, root, wordFor } from "./page.js";

const RENDER_PAUSE_MS = 200;

export class LiveTurn {
  element = copyOf("live-turn");
  #steps = new Map();
  #text = "";
  #rendering = false;

  constructor(message) {
    this.element.querySelector(".said").textContent = message;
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

  tool({ name, status }) {
    const list = this.element.querySelector(".tools");
    const begun = [...list.children].find((item) => item.dataset.name === name && item.dataset.status === "started");
    const item = (status !== "started" && begun) || list.appendChild(copyOf("live-tool"));
    Object.assign(item.dataset, { name, status });
    item.querySelector("code").textContent = name;
    item.querySelector("span").textContent = wordFor("status", status);
  }

  text({ text, replace }) {
    this.#text = replace ? text : this.#text + text;
    if (!this.#rendering) this.#render();
  }

  /** Keeps what has arrived on show, where there is no stored run to put in its place. */
  fail(notice) {
    this.element.classList.remove("live");
    this.element.removeAttribute("aria-busy");
    if (!this.#steps.size) this.element.querySelector(".steps").remove();
    this.element.querySelector(".reply").append(notice);
  }

  /** One request at a time, always for the latest text, so that pieces cannot overtake. */
  async #render() {
    this.#rendering = true;
    const prose = this.element.querySelector(".prose");
    for (let shown = null; shown !== this.#text && this.element.isConnected; ) {
      shown = this.#text;
      const html = await fetchHtml(`${root}web/markdown`, { json: { text: shown } }).catch(() => null);
      prose.classList.toggle("text", !html);
      prose.replaceChildren(html ?? shown);
      await new Promise((done) => setTimeout(done, RENDER_PAUSE_MS + shown.length / 50));
    }
    this.#rendering = false;
  }
}
