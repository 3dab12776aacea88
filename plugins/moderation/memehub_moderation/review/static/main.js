// The page as a whole: progress, warnings, training, and the poll that keeps them current.
import { recoverDrafts, saveCurrentText, saveDrafts } from "./corrections.js";
import { $, choose, make, nextVeil, paragraphs, redraw, say } from "./dom.js";
import "./grid.js";
import { showHarm } from "./harm.js";
import { followHistory } from "./history.js";
import "./keys.js";
import { clearMeme, showMeme } from "./meme.js";
import { followOverview } from "./overview.js";
import { currentView, openView, showAddressed } from "./routes.js";
import { act, ask, page, refresh } from "./server.js";

let unreachable = false;
let timer;

function showProgress(state) {
  const done = state.decided + state.reposts;
  Object.assign($("bar"), { max: done + state.undecided || 1, value: done });
  const parts = [`${done} of ${done + state.undecided} decided`];
  if (state.reposts) parts.push(`${state.reposts} of them as reposts`);
  if (state.unread) parts.push(`${state.unread} to read`);
  if (state.training) parts.push("training");
  $("progress").textContent = parts.join("; ");
  $("open-unjudged").hidden = !state.unjudged;
  $("open-unjudged").textContent = `Not judged: ${state.unjudged}`;
  $("open-skipped").hidden = !state.skipped;
  $("open-skipped").textContent = `Skipped: ${state.skipped}`;
  $("open-overview").hidden = !state.served;
  if (state.unread) $("empty").textContent = "Reading memes…";
  else if (state.busy) $("empty").textContent = "Comparing look-alikes with your decisions…";
  else if (state.undecided) $("empty").textContent = "The rest are open in other tabs.";
  else $("empty").textContent = "Nothing is left to decide. New memes will appear here.";
}

function showNotices(state) {
  redraw($("alerts"), state.alerts, () => paragraphs(state.alerts));
  redraw($("model"), state.model, () => paragraphs(state.model.lines));
  redraw($("model-details"), state.model, () => paragraphs(state.model.details));
  $("model-limits").hidden = !state.model.details.length;
  redraw($("needs"), state.needs, () => paragraphs(state.needs));
  redraw($("warnings"), state.warnings, () => state.warnings.map((line) => make("li", {}, line)));
  $("warning-count").hidden = !state.warnings.length;
  $("warning-count").textContent = `Warnings: ${state.warnings.length}`;
}

// A server that is still reading may yet come to the meme.
const isLost = (state) => state.gone && !state.busy;

page.show = (state) => {
  const before = page.state;
  if (state.gone) state.meme = before.meme;
  if (isLost(state) && !isLost(before)) say("This meme is no longer here. Skip it to go on.", true);
  page.state = { ...state, said: null };
  if (!before) recoverDrafts();
  showProgress(state);
  showNotices(state);
  showHarm(state.harm);
  $("meme").hidden = !state.meme;
  $("empty").hidden = Boolean(state.meme);
  const fresh = state.meme?.digest !== before?.meme?.digest;
  if (fresh) clearMeme();
  if (state.meme) showMeme(state.meme, fresh);
  if (before?.training && !state.training) say(state.training_error ?? state.model.summary, Boolean(state.training_error));
  if (!before) showAddressed();
  else if (currentView() === "history" && state.revision !== before.revision) followHistory();
  pollLater();
};

function pollLater() {
  clearTimeout(timer);
  const { meme, busy, training, learning } = page.state ?? {};
  if (!meme && busy && !unreachable) timer = setTimeout(poll, 200);
  else timer = setTimeout(poll, !meme || training || learning ? 1000 : 2500);
}

async function poll() {
  try {
    await refresh();
    if (unreachable) say("The server answers again.");
    unreachable = false;
    saveDrafts();
    if (currentView() === "overview") followOverview();
  } catch (error) {
    unreachable = true;
    say(error.message, true);
    pollLater();
  }
}

async function retrain() {
  await saveCurrentText();
  try {
    return await ask("retrain", {});
  } catch (error) {
    if (error.status !== 409) throw error;
    choose(error.message, { "Replace it anyway": true }).then((forget) => forget && act(() => ask("retrain", { forget })));
    return page.state;
  }
}

async function undo() {
  await saveCurrentText();
  page.grid = [];
  const state = await ask("undo", {});
  if (!["meme", "history"].includes(currentView())) openView("meme");
  return state;
}

for (const [id, work] of Object.entries({ retrain, undo })) {
  $(id).onclick = (event) => {
    event.currentTarget.blur();
    if (page.state && event.detail < 2) act(work);
  };
}
$("reviewer").value = localStorage.getItem("reviewer") ?? "";
$("reviewer").oninput = ({ target }) => localStorage.setItem("reviewer", target.value);
document.onvisibilitychange = poll;
$("warning-count").onclick = () => $("warnings").scrollIntoView();
for (const button of document.querySelectorAll(".next-veil")) button.onclick = nextVeil;

poll();
