// Sends the chosen photos one by one, leaving out those that the server has.

import { csrfToken, showProblem } from "./page.js";

const AT_ONCE = 3;
const RETRY_AFTER_S = [1, 3, 10, 30];
const MAX_REMARKS = 200;
const PHOTO = /\.(jpe?g|png|tiff?)$/i;

const form = document.getElementById("upload");
const { trap, mode, timezone, latitude, longitude, folder, photos } = form.elements;
const [bar, status] = document.getElementById("sending").children;
const remarks = document.getElementById("remarks");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const knownTrap = () =>
  [...trap.list.options].find(({ value }) => value.toLowerCase() === trap.value.toLowerCase())?.dataset;

// A trap that is known has its mode already, and one of ours reports its own site.
function followTrap() {
  const known = knownTrap();
  if (known) [mode.value, timezone.value] = [known.mode, known.zone];
  mode.disabled = Boolean(known);
  for (const field of [timezone, latitude, longitude]) field.disabled = Boolean(known) && !("imported" in known);
}

// A phone in a field loses its signal now and then.
async function call(method, path, body, type) {
  const headers = { "X-CSRF-Token": csrfToken(), "Content-Type": type ?? "application/json" };
  for (const wait of [...RETRY_AFTER_S, null]) {
    const reply = await fetch(path, { method, headers, body }).catch(() => null);
    if (reply?.ok) return reply.status === 204 ? null : reply.json();
    if (reply && reply.status < 500) throw new Error((await reply.json().catch(() => null))?.detail ?? reply.statusText);
    if (wait) await new Promise((resolve) => setTimeout(resolve, wait * 1000));
  }
  throw new Error("the server cannot be reached. Upload again to go on where it stopped.");
}

function remark(text) {
  const list = remarks.lastElementChild;
  remarks.hidden = false;
  if (list.children.length < MAX_REMARKS) list.appendChild(document.createElement("li")).textContent = text;
}

async function send(file, opened) {
  const name = file.webkitRelativePath.split("/").slice(1).join("/") || file.name;
  const stamp = [name, file.size, file.lastModified, opened.timezone].join(" ");
  if (opened.stamps.has(stamp)) return "repeat";
  if (file.size > Number(form.dataset.maxBytes)) {
    remark(`${name}: too large to upload; use trapline import`);
    return "skipped";
  }
  const path = `/api/photos/${opened.trap}?${new URLSearchParams({ name, stamp })}`;
  const { outcome, detail } = await call("PUT", path, file, "application/octet-stream");
  if (outcome === "skipped") remark(`${name}: ${detail}`);
  if (outcome === "repeat" && detail !== opened.trap) remark(`${name}: counted already, at ${detail}`);
  if (outcome === "new" && detail) remark(detail);
  return outcome;
}

async function upload(files) {
  const wanted = Object.fromEntries([...new FormData(form)].filter(([, value]) => typeof value === "string"));
  // Naming the zone would re-date photos that were imported in another.
  if (wanted.timezone === knownTrap()?.zone) delete wanted.timezone;
  const opened = await call("POST", "/api/imports", JSON.stringify(wanted));
  opened.stamps = new Set(opened.stamps);
  const tally = { new: 0, repeat: 0, skipped: 0, "passed over": 0 };
  Object.assign(bar, { value: 0, max: files.length }).parentElement.hidden = false;
  const sendAll = async () => {
    while (files.length) {
      const outcome = await send(files.shift(), opened);
      tally[outcome] += 1;
      bar.value += 1;
      status.textContent = `${bar.value} of ${bar.max} sent: ${tally.new} new, ${tally.repeat} known already, ${tally.skipped} skipped.`;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sendAll));
  await call("POST", `/api/imports/${opened.trap}/count`);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const files = [...folder.files, ...photos.files].filter(({ name }) => PHOTO.test(name));
  if (!files.length) return showProblem("choose some JPEG, PNG or TIFF photos first.");
  const stay = (leaving) => leaving.preventDefault();
  const button = form.querySelector("button");
  showProblem("");
  remarks.hidden = button.disabled = true;
  remarks.lastElementChild.replaceChildren();
  const unread = [...folder.files, ...photos.files].filter(({ name }) => /\.hei[cf]$/i.test(name));
  if (unread.length) remark(`${unread.length} HEIC photos cannot be read: export them as JPEG, with their dates`);
  addEventListener("beforeunload", stay);
  try {
    await upload(files);
  } catch (error) {
    files.length = 0;
    showProblem(error.message);
  }
  removeEventListener("beforeunload", stay);
  button.disabled = false;
  document.body.dispatchEvent(new Event("uploaded"));
});
trap.addEventListener("input", followTrap);
timezone.value ||= ownZone;
followTrap();
