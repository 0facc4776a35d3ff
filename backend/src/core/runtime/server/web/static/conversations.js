// Renaming and deleting conversations, in the chat's sidebar and on their own page.

import { confirmed, failureNotice, fetchHtml, request, root } from "./page.js";

const open = document.getElementById("composer")?.dataset;

export async function listConversations() {
  const address = open ? `${root}web/conversations/${open.scenario}?${new URLSearchParams({ session: open.session })}` : location.href;
  const page = await fetchHtml(address).catch(() => null);
  if (page) document.getElementById("recent").replaceWith(page.getElementById("recent"));
}

async function change({ rename, delete: doomed, title }) {
  const address = `${root}api/conversations/${encodeURIComponent(rename ?? doomed)}`;
  const dialog = document.getElementById(rename ? "rename" : "delete");
  if (rename) dialog.querySelector("input").value = title;
  else dialog.querySelector("[data-title]").textContent = title;
  if (!(await confirmed(dialog))) return;
  await request(address, rename ? { method: "PATCH", json: { title: dialog.querySelector("input").value } } : { method: "DELETE" });
  if (open && doomed === open.session) location.replace(location.pathname);
  else await listConversations();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-rename], [data-delete]");
  if (button) change(button.dataset).catch((error) => document.getElementById("recent").prepend(failureNotice(error)));
});
