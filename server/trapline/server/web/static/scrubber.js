// The buttons beside the slider of a day's frames. htmx fetches each frame as the slider moves.

const FRAME_MS = 250;
const slider = () => document.querySelector(".scrubber [type=range]");
const playButton = () => document.querySelector("[data-play]");
const playing = () => playButton().ariaPressed === "true";
let timer;

function moveTo(position) {
  slider().value = position;
  slider().dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("click", ({ target }) => {
  const step = target.closest("[data-step]");
  if (step) moveTo(slider().valueAsNumber + Number(step.dataset.step));
  if (!target.closest("[data-play]")) return;
  playButton().ariaPressed = String(!playing());
  clearTimeout(timer);
  if (playing()) moveTo(slider().value === slider().max ? 1 : slider().valueAsNumber + 1);
});

// The next frame is asked for only when this one has come, so a slow link is never flooded.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id !== "frame") return;
  slider().ariaValueText = target.querySelector("time").textContent;
  if (slider().value === slider().max) playButton().ariaPressed = "false";
  clearTimeout(timer);
  if (playing()) timer = setTimeout(() => moveTo(slider().valueAsNumber + 1), FRAME_MS);
});
