// What every page does: the CSRF token, errors, the phone's menu, filters and charts.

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

async function drawCharts() {
  if (document.querySelector("canvas[data-chart]")) (await import("./charts.js")).drawAll();
}
document.addEventListener("htmx:afterSettle", drawCharts);
drawCharts();
