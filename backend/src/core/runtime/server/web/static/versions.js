// Rolling versions out and back.

import { failureNotice, fetchHtml, request, root } from "./page.js";

const page = document.getElementById("versions");

page.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const version = Number(form.closest("[data-version]").dataset.version);
  const percent = event.submitter.value === "back" ? null : Number(form.elements.percent.value);
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  page.querySelector("[data-failure]")?.remove();
  try {
    await request(`${root}web/studio/rollout`, { json: { version, percent, serial: Number(page.dataset.serial) } });
    location.reload();
  } catch (error) {
    form.after(failureNotice(error));
    form.ariaBusy = null;
  }
});

for (const details of page.querySelectorAll("[data-changes]")) {
  const url = `${root}studio/versions/${details.closest("[data-version]").dataset.version}/changes`;
  details.addEventListener("toggle", async () => details.append(await fetchHtml(url).catch(failureNotice)), { once: true });
}
