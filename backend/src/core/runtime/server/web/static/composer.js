// The message that is being written, and its files.

import { Failure, composing, copyOf, failureNotice, kept } from "./page.js";

export const composer = document.getElementById("composer");
export const box = composer.elements.message;

const list = document.getElementById("attached");
const trouble = document.getElementById("trouble");
const draft = kept("sessionStorage", composer.dataset.session);
let files = [];

export const written = () => ({ text: box.value, files });
export const isEmpty = ({ text, files }) => !text.trim() && !files.length;

export function write({ text, files: chosen = [] }) {
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  draft.write(text);
  files = chosen;
  trouble.replaceChildren();
  list.replaceChildren(
    ...files.map((file) => {
      const chip = chipFor(file.name);
      chip.querySelector("button").onclick = () => write({ text: box.value, files: files.filter((each) => each !== file) });
      return chip;
    }),
  );
}

export function chipFor(name) {
  const chip = copyOf("file");
  chip.querySelector("bdi").textContent = name;
  return chip;
}

/** As the API takes a file. */
export function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.replace(/^data:(.*?;base64,)?/, "") });
    reader.onerror = () => reject(new Failure({ code: "file" }));
    reader.readAsDataURL(file);
  });
}

function attach(more) {
  const all = [...files, ...more];
  if (all.reduce((sum, { size }) => sum + size, 0) <= Number(composer.dataset.maxBytes)) write({ text: box.value, files: all });
  else trouble.replaceChildren(failureNotice(new Failure({ code: "too_large", message: `${composer.dataset.maxBytes / 2 ** 20} MB` })));
  box.focus();
}

composer.elements.files.addEventListener("change", ({ target }) => {
  attach(target.files);
  target.value = "";
});
box.addEventListener("paste", (event) => {
  // Office programs copy a picture of the selection beside its text.
  if (!event.clipboardData.files.length || event.clipboardData.types.includes("text/plain")) return;
  event.preventDefault();
  attach(event.clipboardData.files);
});
for (const type of ["dragover", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type === "drop") attach(event.dataTransfer.files);
  });
}
box.addEventListener("input", () => write(written()));
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || composing(event)) return;
  event.preventDefault();
  composer.requestSubmit();
});

write({ text: box.value || draft.read() });
// On a phone, focus would raise the keyboard over the examples.
if (matchMedia("(pointer: fine)").matches) box.focus();
