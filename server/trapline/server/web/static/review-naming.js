// The dialog that finds a taxon as one types, or adds a name.

import { showProblem } from "./page.js";
import { call, element } from "./review-api.js";

const [dialog, typed, list, parent] = ["naming", "typed", "matches", "parent"].map((id) =>
  document.getElementById(id),
);
let choices = [];
let current = 0;
let searching = Promise.resolve();
let answer;

/** Gives the fields of a "name" action, or null if the dialog is closed without one. */
export function askForName(sharedTaxon) {
  typed.value = "";
  parent.value = sharedTaxon;
  show([]);
  dialog.showModal();
  return new Promise((resolve) => (answer = resolve));
}

function choose(choice) {
  if (!choice) return;
  answer({ name: choice.name, new_rank: choice.newRank, parent: parent.value });
  dialog.close();
}

function newRanksFor(text) {
  if (/^\p{L}+ [\p{Ll}-]+$/u.test(text)) return ["species", "morphospecies"];
  return /^\p{L}+$/u.test(text) ? ["morphospecies", "genus", "family", "order"] : ["morphospecies"];
}

async function search() {
  const text = typed.value.trim();
  const found = text ? await call(`/taxa?${new URLSearchParams({ text })}`) : [];
  if (text !== typed.value.trim()) return;
  const known = !text || found.some(({ name }) => name.toLowerCase() === text.toLowerCase());
  show([
    ...found.map(({ name, rank, above }) => ({ name, note: [rank, ...above.slice(1, 3)].join(" · ") })),
    ...(known ? [] : newRanksFor(text)).map((newRank) => ({ name: text, newRank, note: `new ${newRank}` })),
  ]);
}

function show(fresh) {
  choices = fresh;
  list.replaceChildren(
    ...choices.map((choice, index) => {
      const properties = { id: `match-${index}`, role: "option", onclick: () => choose(choice) };
      return element("li", properties, choice.name, element("small", {}, choice.note));
    }),
  );
  point(0);
}

function point(index) {
  current = Math.max(0, Math.min(index, choices.length - 1));
  [...list.children].forEach((item, at) => (item.ariaSelected = String(at === current)));
  list.children[current]?.scrollIntoView({ block: "nearest" });
  typed.setAttribute("aria-activedescendant", list.children[current]?.id ?? "");
}

dialog?.addEventListener("close", () => dialog.open || answer(null));
typed?.addEventListener("input", () => {
  searching = search().catch(({ message }) => showProblem(message));
});
dialog?.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!event.target.matches("input") || !(step || event.key === "Enter")) return;
  event.preventDefault();
  await searching; // a fast typist must get the matches for all that was typed
  if (step) point(current + step);
  else choose(choices[current]);
});
