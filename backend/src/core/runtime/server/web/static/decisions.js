// The controls of a run that waits for a person.

import { words } from "./page.js";

/** Calls `resume` with the element that has `data-run`, and with the body for the API. */
export function onDecision(within, resume) {
  within.addEventListener("click", ({ target, detail: clicks }) => {
    const button = target.closest("button");
    // The second click of a double one may land on the next approval, which nobody has read.
    if (!button || clicks > 1) return;
    const { dataset, form } = button;
    if ("edit" in dataset) {
      button.hidden = form.querySelector("[data-as-asked]").hidden = true;
      form.querySelector("[data-editor]").hidden = false;
      form.querySelector("[data-argument]").focus();
    } else if ("approve" in dataset) {
      const edits = editsIn(form);
      if (edits) resume(button.closest("[data-run]"), { approve: true, call_id: form.dataset.call, ...edits });
    } else if ("retry" in dataset) {
      resume(button.closest("[data-run]"), {});
    }
  });
  within.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(".approval")) return;
    event.preventDefault();
    const { answer, reason } = form.elements;
    const decision = answer ? { answer: answer.value } : { approve: false, reason: reason.value.trim() || null };
    resume(form.closest("[data-run]"), { ...decision, call_id: form.dataset.call });
  });
}

/** Only what was changed, so that the rest stays exactly as it was. Null if a value is not JSON. */
function editsIn(form) {
  const edited = [];
  for (const box of form.querySelectorAll("[data-argument]")) {
    if (box.value === box.defaultValue.replace(/\r\n?/g, "\n")) continue;
    try {
      edited.push([box.dataset.argument, "json" in box.dataset ? JSON.parse(box.value, exactly) : box.value]);
    } catch {
      box.setCustomValidity(words.script.bad_json);
      box.reportValidity();
      box.oninput = box.onblur = () => box.setCustomValidity("");
      return null;
    }
  }
  return edited.length ? { arguments: Object.fromEntries(edited) } : {};
}

/** A long id would lose its last digits as a JavaScript number. */
const exactly = (_, value, { source } = {}) => (typeof value === "number" && source ? JSON.rawJSON(source) : value);
