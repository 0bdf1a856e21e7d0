// What every page does: the CSRF token, errors, the phone's menu, filters, charts and news.

export const csrfToken = () => document.querySelector("meta[name=csrf-token]").content;

export function showProblem(text) {
  document.getElementById("toast").textContent = text.charAt(0).toUpperCase() + text.slice(1);
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRF-Token"] = csrfToken();
});
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("content-type") === "application/json";
  showProblem(explained ? JSON.parse(xhr.responseText).detail : `The server said: ${xhr.statusText}`);
});
document.addEventListener("htmx:sendError", () => showProblem("The server cannot be reached."));
document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && showProblem(""));

document.addEventListener("click", ({ target }) => {
  const menu = target.closest(".menu-button");
  if (menu) menu.ariaExpanded = String(menu.ariaExpanded !== "true");
  if (target.closest("[data-back]")) history.back();
  if (target.id === "toast") showProblem("");
});

// Filters that are left empty stay out of the address.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const name of new Set(formData.keys())) {
    if (formData.getAll(name).every((value) => value === "")) formData.delete(name);
  }
});

let typing;
document.addEventListener("input", ({ target }) => {
  if (target.list?.id !== "known-taxa") return;
  clearTimeout(typing);
  typing = setTimeout(async () => {
    const answer = await fetch(`/api/review/taxa?${new URLSearchParams({ text: target.value })}`).catch(() => null);
    if (answer?.ok) target.list.replaceChildren(...(await answer.json()).map(({ name, rank }) => new Option(rank, name)));
  }, 150);
});

async function drawCharts() {
  if (document.querySelector("canvas[data-chart]")) (await import("./charts.js")).drawAll();
}

// A part with an id and data-live="SECONDS" keeps itself current, except while someone is using it.
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));
async function refresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  setTimeout(refresh, 1000 * pause());
  if (document.hidden || !parts.length) return;
  const answer = await fetch(location.href).catch(() => null);
  if (!answer?.ok) return;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const part of parts) {
    const fresh = page.getElementById(part.id);
    if (!fresh || fresh.outerHTML === served.get(part.id) || part.contains(document.activeElement)) continue;
    served.set(part.id, fresh.outerHTML);
    part.replaceWith(fresh);
    htmx.process(fresh);
  }
  drawCharts();
}
const pause = () => Math.min(30, ...[...document.querySelectorAll("[data-live]")].map((part) => part.dataset.live));
setTimeout(refresh, 1000 * pause());

document.addEventListener("htmx:afterSettle", drawCharts);
drawCharts();
