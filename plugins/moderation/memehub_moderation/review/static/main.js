// The page as a whole: the poll that keeps it current, undoing, training and the moderator's name.
import { $, all, choose, complain, make, nextVeil, say } from "./dom.js";
import { recoverDrafts, saveCurrentText, saveDrafts } from "./drafts.js";
import "./grid.js";
import "./history.js";
import "./keys.js";
import { clearMeme, showMeme } from "./meme.js";
import { showOverview } from "./overview.js";
import { currentView, openView, showAddressed, views } from "./routes.js";
import { act, ask, page, perform, refresh } from "./server.js";
import { showStanding } from "./standing.js";
import "./takedown.js";

let unreachable = false;
let timer;

// A server that is still reading may yet come to the meme.
const isLost = (state) => state.gone && !state.busy;

page.show = (state) => {
  const before = page.state;
  if (state.gone) state.meme = before.meme;
  if (isLost(state) && !isLost(before)) say("This meme is no longer here. Skip it to go on.", true);
  page.state = { ...state, said: null };
  if (!before) recoverDrafts();
  showStanding(state);
  $("meme").hidden = !state.meme;
  $("meme").classList.toggle("lost", Boolean(isLost(state))); // it may have been erased
  $("empty").hidden = Boolean(state.meme);
  const fresh = state.meme?.case !== before?.meme?.case;
  if (fresh && before?.meme) clearMeme();
  if (state.meme) showMeme(state.meme, fresh);
  if (before?.training && !state.training) say(state.training_error ?? state.model[0], Boolean(state.training_error));
  if (!before) showAddressed();
  else if (state.revision !== before.revision) views[currentView()].follow?.();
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
    if (currentView() === "overview") showOverview();
  } catch (error) {
    unreachable = true;
    complain(error);
    pollLater();
  }
}

async function retrain() {
  await saveCurrentText();
  try {
    return await ask("retrain", {});
  } catch (error) {
    if (error.status !== 409) throw error;
    const asked = choose("Replace the saved model?", { "Replace it anyway": true }, make("p", {}, error.message));
    asked.then((forget) => forget && act(() => ask("retrain", { forget })));
    return page.state;
  }
}

async function undo() {
  await saveCurrentText();
  page.grid = [];
  const state = await perform("undo", {});
  if (!["meme", "history"].includes(currentView())) openView("meme");
  return state;
}

function askName() {
  $("my-name").value = localStorage.getItem("reviewer") ?? "";
  $("welcome").showModal();
}

function showName() {
  const name = localStorage.getItem("reviewer");
  $("reviewer").textContent = name ? `You are ${name}` : "Give your name";
}

for (const [id, work] of Object.entries({ retrain, undo })) {
  $(id).onclick = (event) => {
    event.currentTarget.blur();
    if (page.state && event.detail < 2) act(work);
  };
}
// No name is an answer too, so it is not asked again.
$("welcome").onclose = () => {
  localStorage.setItem("reviewer", $("my-name").value.trim().toWellFormed());
  showName();
};
$("reviewer").onclick = askName;
addEventListener("storage", showName);
document.onvisibilitychange = poll;
for (const button of all(".next-veil")) button.onclick = nextVeil;

showName();
if (localStorage.getItem("reviewer") === null) askName();
poll();
