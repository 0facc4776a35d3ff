// What can be done with a stored turn: unfold its message, copy its answer, and rate it.

import { Failure, announce, copyOf, failureNotice, request, root, words } from "./page.js";

const FOLDED_CHARS = 600;
const FOLDED_LINES = 8;

const turns = document.getElementById("turns");

export function fold(turn) {
  const said = turn.querySelector(".said");
  if (said.textContent.length <= FOLDED_CHARS && said.textContent.split("\n").length <= FOLDED_LINES) return;
  const button = copyOf("unfold");
  button.onclick = () => (button.ariaExpanded = button.ariaExpanded !== "true");
  said.after(button);
}

export function complain(turn, error) {
  const notice = failureNotice(error);
  notice.dataset.trouble = "";
  turn.querySelector("[data-trouble]")?.remove();
  turn.querySelector("footer").before(notice);
}

async function copy(button) {
  // Safari allows a copy only if it begins during the click, so the text is promised.
  const text = request(button.dataset.copy).then(async (reply) => new Blob([await reply.text()], { type: "text/plain" }));
  try {
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
  } catch {
    await text;
    throw new Failure({ code: "cannot_copy" });
  }
  announce((button.dataset.done = words.script.copied));
  setTimeout(() => delete button.dataset.done, 2000);
}

/** The score is sent at once, since most people write no comment. */
async function rate(turn, button, isComment) {
  const form = turn.querySelector(".comment");
  const json = { score: Number(button.dataset.score), comment: form.elements.comment.value };
  await request(`${root}api/runs/${turn.dataset.run}/feedback`, { json });
  for (const each of turn.querySelectorAll("[data-score]")) each.ariaPressed = each === button;
  turn.querySelector("[data-trouble]")?.remove();
  form.hidden = isComment;
  (isComment ? button : form.elements.comment).focus();
  announce(words.script.rated);
}

turns.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy], [data-score]");
  const turn = button?.closest(".turn");
  if (button) ("copy" in button.dataset ? copy(button) : rate(turn, button, false)).catch((error) => complain(turn, error));
});

turns.addEventListener("submit", (event) => {
  if (!event.target.matches(".comment")) return;
  event.preventDefault();
  const turn = event.target.closest(".turn");
  rate(turn, turn.querySelector("[data-score][aria-pressed=true]"), true).catch((error) => complain(turn, error));
});
