// The review grid: selection by keys and clicks, and the commands that act on it.

import { showProblem } from "./page.js";
import { call, element } from "./review-api.js";
import { askForName } from "./review-naming.js";

const grid = document.getElementById("grid");
const said = document.getElementById("said");
const next = document.getElementById("next");
const undoable = JSON.parse(grid?.dataset.undoable ?? "[]");
const selected = new Set(); // of positions
let tiles = JSON.parse(grid?.dataset.tiles ?? "[]");
let cursor = 0;
let rangeStart = 0;
let lastName = null;
let sending = Promise.resolve();

const percent = (share) => `${Math.floor(share * 100)}%`;
const chosen = () => (selected.size ? [...selected] : [cursor]).map((at) => tiles[at]);

function draw(tile, at) {
  const sex = { female: " ♀", male: " ♂" }[tile.sex] ?? "";
  let note = tile.score === null ? tile.day : percent(tile.score);
  if (tile.guess && tile.guess !== tile.name) note = `${percent(tile.guess_score)} ${tile.guess}?`;
  if (tile.by_person) note = tile.named_by;
  if (!tile.counted && tile.name !== "debris") note = "no longer counted";
  const name = (tile.name || (tile.sex ?? "Not named")) + sex;
  const size = tile.length_mm ? `, ${tile.length_mm.toFixed(1)} mm` : "";
  const item = element(
    "li",
    { id: `tile-${at}`, role: "option", title: `${name}\n${note}\n${tile.trap}, ${tile.day}${size}` },
    tile.crop
      ? element("img", { src: `/images/${tile.crop}`, alt: "", loading: "lazy", draggable: false })
      : element("span", { className: "blank" }, "No crop"),
    element("b", {}, name),
    element("small", {}, note),
  );
  item.classList.toggle("decided", tile.by_person || tile.sexed_by_person);
  item.classList.toggle("uncounted", !tile.counted);
  return item;
}

function mark() {
  [...grid.children].forEach((item, at) => {
    item.ariaSelected = String(selected.has(at));
    item.classList.toggle("cursor", at === cursor);
  });
  grid.setAttribute("aria-activedescendant", `tile-${cursor}`);
}

function move(to, extend = false) {
  const between = (end) => [...tiles.keys()].filter((at) => (at - rangeStart) * (at - end) <= 0);
  if (extend) between(cursor).forEach((at) => selected.delete(at));
  cursor = Math.max(0, Math.min(to, tiles.length - 1));
  if (extend) between(cursor).forEach((at) => selected.add(at));
  else rangeStart = cursor;
  grid.children[cursor].scrollIntoView({ block: "nearest" });
  selectionChanged();
}

function toggle() {
  if (!selected.delete(cursor)) selected.add(cursor);
  selectionChanged();
}

function selectionChanged() {
  said.textContent = selected.size ? `${selected.size} selected` : "";
  mark();
}

/** Requests go one after another, so that fast keys take effect in the order they were pressed. */
function send(request) {
  sending = sending.then(async () => {
    try {
      said.textContent = await request();
      showProblem("");
      // What was decided leaves the list, so the ones to come are then on this same page.
      if (next && document.querySelector("[name=show]").value === "open") next.href = location.href;
    } catch ({ message }) {
      showProblem(message);
    }
    await refresh().catch(({ message }) => showProblem(message));
  });
}

async function refresh() {
  const fresh = await call(`/tiles?${new URLSearchParams(tiles.map(({ id }) => ["ids", id]))}`);
  tiles = tiles.map((old, at) => {
    const tile = fresh.find(({ id }) => id === old.id) ?? old;
    if (JSON.stringify(tile) !== JSON.stringify(old)) grid.children[at].replaceWith(draw(tile, at));
    return tile;
  });
  mark();
}

function decide(fields) {
  const ids = chosen().map(({ id }) => id);
  const last = Math.max(cursor, ...selected);
  selected.clear();
  move(last + 1);
  send(async () => {
    const done = await call("/actions", { ids, ...fields });
    undoable.push(done.id);
    return `${done.summary}.`;
  });
}

async function rename() {
  const names = new Set(chosen().map(({ name }) => name));
  const fields = await askForName(names.size === 1 && !names.has("debris") ? [...names][0] : "");
  grid.focus({ preventScroll: true });
  if (fields) decide((lastName = { do: "name", ...fields }));
}

async function undo() {
  if (!undoable.length) throw new Error("You have nothing to undo.");
  const done = await call(`/actions/${undoable.at(-1)}/undo`, {});
  undoable.pop();
  return `Undone: ${done.summary}.`;
}

function showAlike() {
  const address = new URL(location);
  address.searchParams.set("like", tiles[cursor].id);
  // Look-alikes are worth finding whatever the model called them.
  for (const filter of ["page", "taxon"]) address.searchParams.delete(filter);
  location.assign(address);
}

function selectAll() {
  if (selected.size === tiles.length) selected.clear();
  else tiles.forEach((_, at) => selected.add(at));
  selectionChanged();
}

const commands = {
  all: selectAll,
  like: showAlike,
  open: () => window.open(`/individuals/${tiles[cursor].id}`),
  confirm: () => decide({ do: "confirm", seen: chosen().map(({ name }) => name) }),
  guess: () => decide({ do: "guess", seen: chosen().map(({ guess }) => guess) }),
  rename,
  again: () => (lastName ? decide(lastName) : rename()),
  debris: () => decide({ do: "name", name: "debris" }),
  merge: () => decide({ do: "merge" }),
  split: () => location.assign(`/review/split/${tiles[cursor].id}`),
  undo: () => send(undo),
};
for (const rank of ["order", "family", "genus"]) commands[rank] = () => decide({ do: "rank", rank });
for (const sex of ["female", "male", "unknown"]) commands[sex] = () => decide({ do: "sex", sex });

function onKey(event) {
  const { key, target } = event;
  if (target.closest("input, select, dialog") || event.ctrlKey || event.metaKey || event.altKey) return;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const button = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toLowerCase())}"]`);
  if (step) move(cursor + step, event.shiftKey);
  else if (key === " " && !target.closest("button, a")) toggle();
  else if (key === "Escape") selectionChanged(selected.clear());
  else if (key === "]") sending.then(() => next?.click());
  else if (button) button.click();
  else return;
  event.preventDefault();
}

if (grid) {
  grid.replaceChildren(...tiles.map(draw));
  mark();
  grid.focus({ preventScroll: true });
  document.addEventListener("keydown", onKey);
  grid.addEventListener("click", ({ target, shiftKey }) => {
    const at = [...grid.children].indexOf(target.closest("li"));
    if (at < 0) return;
    move(at, shiftKey);
    if (!shiftKey) toggle();
  });
  for (const button of document.querySelectorAll("[data-command]")) {
    button.addEventListener("click", () => {
      grid.focus({ preventScroll: true });
      commands[button.dataset.command]();
    });
  }
}
