const $ = (id) => document.getElementById(id);
const MARKS = { fail: "✗", warn: "!", ok: "✓" };
const HINTS = {
  region: "Drag across the picture, from one corner of the area to count to the other.",
  scale: "Drag along something whose length you know, such as a ruler.",
};

let state;
let marking = null; // "region" or "scale"
let drag = null;
let frameWidth = 0;
let busy = false;
let finished = false;
let messageTimer;

function say(text, verdict = "ok") {
  Object.assign($("message"), { textContent: text, className: verdict, hidden: false });
  clearTimeout(messageTimer);
  if (!finished) messageTimer = setTimeout(() => ($("message").hidden = true), 7000);
}

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const response = await fetch(path, body && { ...post, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The trap does not answer. Press its button to open the hotspot again.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

function disableButtons(disabled) {
  for (const button of document.querySelectorAll("button")) button.disabled = disabled;
}

function forgetVerdict() {
  $("verdict").hidden = true;
  $("findings").replaceChildren();
}

async function act(path, body = {}) {
  busy = true;
  disableButtons(true);
  try {
    const reply = await (await ask(path, body)).json();
    finished = path === "/done";
    if (path !== "/check") forgetVerdict(); // it was of the trap as it stood before
    if (reply.message) say(reply.message);
    if (!finished) await refresh();
    return reply;
  } catch (error) {
    say(error.message, "fail");
    if (state) show();
  } finally {
    busy = false;
    disableButtons(finished);
  }
}

async function refresh() {
  state = await (await ask("/state")).json();
  show();
}

function show() {
  $("name").textContent = `Set up ${state.name}`;
  $("kind").textContent = `A ${state.mode} trap${state.simulated ? " (simulated)" : ""}`;
  $("direction").hidden = state.mode !== "duct";
  $("new-card").hidden = state.mode !== "sticky";
  $("forward").value = state.forward;
  const doubt = state.time_source === "untrusted" ? " That is only its guess." : "";
  $("clock").textContent = `The trap says ${state.time} (${state.timezone}).${doubt}`;
  $("place").latitude.value = state.latitude ?? "";
  $("place").longitude.value = state.longitude ?? "";
  drawRegion(state.region);
  mark(marking);
}

function place(shape, attributes) {
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
}

function drawRegion([left, top, right, bottom]) {
  place($("region"), { x: left, y: top, width: right - left, height: bottom - top });
}

function mark(what) {
  marking = what;
  const scale = state.px_per_mm ? `Scale: ${state.px_per_mm} px/mm.` : "No scale is set.";
  $("hint").textContent = HINTS[what] ?? scale;
  $("view").classList.toggle("marking", what !== null);
  for (const kind of ["region", "scale"]) $(`mark-${kind}`).ariaPressed = what === kind;
  if (what !== "scale") {
    $("scale").hidden = true;
    place($("ruler"), { x1: 0, y1: 0, x2: 0, y2: 0 });
  }
}

function pointOf(event) {
  const box = $("view").getBoundingClientRect();
  const share = (value) => Math.round(Math.min(1, Math.max(0, value)) * 1e4) / 1e4;
  return [share((event.clientX - box.x) / box.width), share((event.clientY - box.y) / box.height)];
}

function regionOf({ x1, y1, x2, y2 }) {
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

function numberIn(input) {
  const value = Number(input.value.trim().replace(",", ".").replace("−", "-") || NaN);
  if (!Number.isFinite(value)) say(`“${input.value}” is not a number.`, "fail");
  return value;
}

$("view").onpointerdown = (event) => {
  if (!marking) return;
  const [x, y] = pointOf(event);
  drag = { x1: x, y1: y, x2: x, y2: y };
  $("view").setPointerCapture(event.pointerId);
};
$("view").onpointermove = (event) => {
  if (!marking || !$("view").hasPointerCapture(event.pointerId)) return;
  [drag.x2, drag.y2] = pointOf(event);
  if (marking === "region") drawRegion(regionOf(drag));
  else place($("ruler"), drag);
};
$("view").onpointerup = () => {
  if (marking === "scale") $("scale").hidden = false;
  if (marking !== "region") return;
  const [left, top, right, bottom] = regionOf(drag);
  if (Math.min(right - left, bottom - top) < 0.05) return drawRegion(state.region); // a stray tap
  marking = null;
  act("/settings", { region: regionOf(drag) });
};
$("scale").onsubmit = (event) => {
  event.preventDefault();
  const aspect = $("preview").naturalHeight / $("preview").naturalWidth;
  const pixels = frameWidth * Math.hypot(drag.x2 - drag.x1, (drag.y2 - drag.y1) * aspect);
  const scale = Math.round((100 * pixels) / numberIn(event.target.mm)) / 100;
  if (!Number.isFinite(scale)) return say("Give the line’s length in millimetres.", "fail");
  marking = null;
  act("/settings", { px_per_mm: scale });
};
$("place").onsubmit = (event) => {
  event.preventDefault();
  const [latitude, longitude] = [event.target.latitude, event.target.longitude].map(numberIn);
  if (Number.isFinite(latitude + longitude)) act("/settings", { latitude, longitude });
};
$("locate").onclick = () => {
  if (!isSecureContext) {
    const warning =
      "Phones give their position only to a secure page. Yours will warn that it does not know " +
      "the trap’s certificate: choose to go on, then tap this button again.";
    if (!state.secure) say("Type the position in, from your phone’s map.", "warn");
    else if (confirm(warning)) location.href = state.secure;
    return;
  }
  say("Finding the position…");
  navigator.geolocation.getCurrentPosition(
    ({ coords }) => {
      const [latitude, longitude] = [coords.latitude, coords.longitude].map((d) => +d.toFixed(5));
      act("/settings", { latitude, longitude });
    },
    (error) => say(`No position (${error.message}). Type it in instead.`, "fail"),
    { enableHighAccuracy: true, timeout: 60000 },
  );
};
$("set-time").onclick = async () => {
  await act("/settings", { timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });
  await act("/time", { epoch_ms: Date.now() });
};
$("check").onclick = async () => {
  forgetVerdict();
  Object.assign($("verdict"), { textContent: "Checking…", className: "muted", hidden: false });
  const reply = await act("/check");
  $("verdict").hidden = !reply;
  if (!reply) return;
  $("verdict").textContent = reply.safe ? "Safe to leave" : "Do not leave it yet";
  $("verdict").className = reply.safe ? "ok" : "fail";
  const judged = (verdict) => reply.findings.filter((finding) => finding.verdict === verdict);
  for (const { part, verdict, detail, mend } of Object.keys(MARKS).flatMap(judged)) {
    const [item, head, advice] = ["li", "b", "small"].map((tag) => document.createElement(tag));
    Object.assign(head, { textContent: `${MARKS[verdict]} ${part}: `, className: verdict });
    advice.textContent = mend;
    item.append(head, detail, advice);
    $("findings").append(item);
  }
};
$("mark-region").onclick = () => mark(marking === "region" ? null : "region");
$("mark-scale").onclick = () => mark(marking === "scale" ? null : "scale");
$("forward").onchange = (event) => act("/settings", { forward: event.target.value });
$("focus").onclick = () => act("/focus");
$("new-card").onclick = () => act("/new-card");
$("done").onclick = () => act("/done");

async function showPreview() {
  const response = await ask("/preview");
  const sharpness = Number(response.headers.get("X-Sharpness"));
  frameWidth = Number(response.headers.get("X-Width"));
  const old = $("preview").src;
  $("preview").src = URL.createObjectURL(await response.blob());
  URL.revokeObjectURL(old);
  $("sharpness").textContent = sharpness.toFixed(1);
  // The bar is full at the best seen so far, which is what to turn a lens back to.
  $("sharpness-bar").max = Math.max($("sharpness-bar").max, sharpness);
  $("sharpness-bar").value = sharpness;
}

await refresh().catch((error) => say(error.message, "fail"));
while (!finished) {
  let rest = 400;
  if (!busy && !document.hidden) {
    await showPreview().catch((error) => {
      if (!finished) say(error.message, "fail");
      rest = 10000;
    });
  }
  await new Promise((resume) => setTimeout(resume, rest));
}
