import { Failure, announce, confirmed, copyOf, eventReader, explain, fetchHtml, request, tenantHeader, words } from "./page.js";

const chooser = document.getElementById("chooser");
const uploads = document.getElementById("uploads");
const dialog = document.getElementById("confirm");
const { url, maxBytes } = chooser.dataset;

let queue = Promise.resolve();
let unfinished = 0;

function addRow(name) {
  const row = uploads.appendChild(copyOf("upload"));
  const [state, bar, detail] = row.querySelectorAll("[data-state], progress, [data-detail]");
  row.querySelector(".file-name").textContent = name;
  bar.setAttribute("aria-label", name);
  const end = (title, more = "") => {
    bar.remove();
    state.textContent = title;
    detail.textContent = more;
    detail.hidden = !more;
    announce(`${name}: ${title}`);
  };
  return {
    end,
    progress(stage, share) {
      state.textContent = words.script[stage];
      bar.value = share;
    },
    fail(error) {
      const { title, detail } = explain(error);
      row.classList.add("failed");
      end(title, detail);
    },
  };
}

/** XMLHttpRequest, since fetch says nothing of an upload's progress. */
function send(file, row) {
  return new Promise((resolve, reject) => {
    if (file.size > Number(maxBytes)) throw new Failure({ code: "too_large" });
    const xhr = new XMLHttpRequest();
    const form = new FormData();
    let seen = 0;
    const read = eventReader((type, event) => {
      if (type === "progress") row.progress("indexing", 0.5 + event.share / 2);
      else if (type === "result") resolve(event);
      else if (type === "error") reject(new Failure(event.error));
    });
    const readMore = () => {
      if (xhr.status === 200) read(xhr.responseText.slice(seen));
      seen = xhr.responseText.length;
    };
    xhr.upload.onprogress = ({ loaded, total }) => row.progress("uploading", loaded / total / 2);
    xhr.upload.onload = () => row.progress("indexing", 0.5);
    xhr.onprogress = readMore;
    xhr.onloadend = () => {
      readMore();
      reject(xhr.status >= 400 ? Failure.from(xhr.responseText) : new Failure({ code: "network" }));
    };
    form.append("file", file);
    xhr.open("POST", `${url}?stream=true`);
    for (const header of Object.entries(tenantHeader)) xhr.setRequestHeader(...header);
    xhr.send(form);
  });
}

async function upload(file, row) {
  try {
    const { skipped } = await send(file, row);
    await showFiles();
    const left = skipped.map(({ line, reason }) => (line ? `${line}: ${reason}` : reason));
    row.end(words.script[left.length ? "partly_indexed" : "indexed"], left.join("\n"));
  } catch (error) {
    row.fail(error);
  }
  unfinished -= 1;
}

async function showFiles() {
  const page = await fetchHtml(location.href).catch(() => null);
  if (page) document.getElementById("files").replaceWith(page.getElementById("files"));
}

async function remove(name, address) {
  dialog.querySelector(".file-name").textContent = name;
  if (!(await confirmed(dialog))) return;
  try {
    await request(address, { method: "DELETE" });
    announce(`${name}: ${words.script.removed}`);
  } catch (error) {
    addRow(name).fail(error);
  }
  await showFiles();
  document.querySelector("#files h2").focus();
}

chooser.addEventListener("change", () => {
  for (const file of chooser.files) {
    const row = addRow(file.name);
    row.progress("waiting", 0);
    unfinished += 1;
    queue = queue.then(() => upload(file, row));
  }
  // Or else choosing the same file again, once edited, would change nothing.
  chooser.value = "";
});

for (const type of ["dragenter", "dragleave", "drop"]) {
  chooser.addEventListener(type, () => chooser.parentElement.classList.toggle("over", type === "dragenter"));
}

document.addEventListener("click", ({ target }) => {
  const { remove: name, samples, url: address } = target.closest("[data-remove], [data-samples]")?.dataset ?? {};
  if (samples) remove(samples, address);
  else if (name) remove(name, `${url}?${new URLSearchParams({ name })}`);
});

// Leaving drops the files that have not been sent, so the browser asks first.
window.addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
