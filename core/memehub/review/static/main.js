// The page as a whole: progress, warnings, retraining, and the poll that keeps them current.
import { recoverDrafts, saveCurrentText, saveDrafts } from "./corrections.js";
import { $, currentView, make, nextVeil, openView, redraw, say } from "./dom.js";
import "./grid.js";
import { load as loadHistory } from "./history.js";
import "./keys.js";
import { showMeme } from "./meme.js";
import { act, ask, page, refresh } from "./server.js";

let unreachable = false;

function showProgress(state) {
  const done = state.decided + state.reposts;
  Object.assign($("bar"), { max: done + state.undecided || 1, value: done });
  const parts = [`${done} of ${done + state.undecided} decided`];
  if (state.reposts) parts.push(`${state.reposts} of them as reposts`);
  if (state.read < state.files) parts.push(`read ${state.read} of ${state.files}`);
  if (state.training) parts.push("training");
  $("progress").textContent = parts.join("; ");
  if (state.busy) $("empty").textContent = "Reading memes…";
  else if (state.undecided) $("empty").textContent = "The rest are open in other tabs.";
  else $("empty").textContent = "Nothing is left to decide. New memes will appear here.";
}

page.show = (state) => {
  const before = page.state;
  if (state.gone) state.meme = before.meme;
  if (state.gone && !before.gone && !state.busy) say("This meme is no longer here. Skip it to go on.", true);
  page.state = state;
  if (!before) recoverDrafts();
  showProgress(state);
  $("meme").hidden = !state.meme;
  $("empty").hidden = Boolean(state.meme);
  if (state.meme) showMeme(state.meme, state.meme.digest !== before?.meme?.digest);
  redraw($("model"), state.model, () => state.model.lines.map((line) => make("p", {}, line)));
  redraw($("warnings"), state.warnings, () => state.warnings.map((line) => make("li", {}, line)));
  $("warning-count").hidden = !state.warnings.length;
  $("warning-count").textContent = `Warnings: ${state.warnings.length}`;
  if (before?.training && !state.training) {
    say(state.training_error ? `Training failed: ${state.training_error}` : "Retrained.", Boolean(state.training_error));
  }
};

async function poll() {
  try {
    await refresh();
    if (unreachable) say("The server answers again.");
    unreachable = false;
    saveDrafts();
  } catch (error) {
    unreachable = true;
    say(error.message, true);
  }
  const waiting = !page.state?.meme || page.state.training;
  setTimeout(poll, waiting ? 700 : 2500);
}

async function retrain() {
  await saveCurrentText();
  try {
    return await ask("retrain", {});
  } catch (error) {
    if (error.status !== 409) throw error;
    if (!confirm(`${error.message} Replace it anyway?`)) throw new Error("The model was not replaced.");
    return ask("retrain", { forget: true });
  }
}

$("retrain").onclick = () => page.busy || act(retrain, "Training. You can go on deciding.");
$("undo").onclick = async (event) => {
  event.currentTarget.blur();
  if (page.busy || event.detail > 1) return;
  await act(async () => (await saveCurrentText(), ask("undo", {})), "Undone.");
  if (currentView() === "history") loadHistory();
  else if (currentView() === "grid") openView("meme");
};
for (const setting of [$("order"), $("reviewer")]) {
  setting.value = localStorage.getItem(setting.id) ?? setting.value;
  setting.oninput = () => localStorage.setItem(setting.id, setting.value);
}
$("order").onchange = ({ target }) => {
  target.blur();
  act(async () => (await saveCurrentText(), ask("next", {})), "");
};
for (const button of document.querySelectorAll(".back")) button.onclick = () => openView("meme");
for (const button of document.querySelectorAll(".next-veil")) button.onclick = nextVeil;

poll();
