// The meme in hand: its picture, its labels, and what is known about it.
import { caption, decision, lettering, posts, thumbnail } from "./cards.js";
import { erase } from "./changes.js";
import { saveCurrentText, showText } from "./corrections.js";
import { $, CLICK_PAUSE_MS, make, nextVeil, paragraphs, percent, redraw, say, setVeil, toggleVeil } from "./dom.js";
import { currentView, onOpen, openView } from "./routes.js";
import { act, ask, page } from "./server.js";

const LABEL_KEYS = "1234567890abcdfijkmoqvwxy";
const KEY_PAUSE_MS = 150;
let shownAt = Infinity;
let askingWhy = new AbortController();
// By task, what this run of quick keys has saved. The screen may not have shown it yet.
let justSaved = {};

// The meme that was on the screen when the key came, unless that is a click's second half.
function pressedOn(event) {
  event.currentTarget.blur(); // or Space would press it again
  if (!page.state?.meme) say("Not saved: no meme was on the screen.", true);
  return event.detail > 1 ? null : page.state?.meme;
}

const hasMovedOn = (meme) => page.state.meme?.digest !== meme.digest;

// A key that comes while another is being saved waits its turn, and never goes to a meme unseen.
function decide(event, task, label) {
  const meme = pressedOn(event);
  if (!meme) return;
  if (performance.now() - shownAt < (event.detail ? CLICK_PAUSE_MS : KEY_PAUSE_MS)) {
    return say("Not saved: that came before this meme could be seen.", true);
  }
  if (!page.busy || justSaved.digest !== meme.digest) justSaved = { digest: meme.digest, labels: new Map() };
  const [saved, note] = [justSaved.labels, $("note").value.toWellFormed()];
  act(async () => {
    const late = hasMovedOn(meme) && { said: `That key came while ${meme.id} was on the screen, so its label is ${label}.`, heed: true };
    if (saved.get(task) === label) return { ...page.state, ...late };
    await saveCurrentText();
    const seen = { [meme.digest]: saved.get(task) ?? meme.labels[task] ?? null };
    const state = await ask("decide", { task, label, seen, note });
    saved.set(task, label);
    return { ...state, ...late };
  });
}

function skip(event) {
  const meme = pressedOn(event);
  if (!meme) return;
  act(async () => {
    if (hasMovedOn(meme)) throw new Error(`Nothing was skipped: that key came while ${meme.id} was on the screen.`);
    await saveCurrentText();
    return ask("skip", {});
  });
}

function choice(task, label, key, meme) {
  const judgement = meme.tasks[task.name];
  const suggested = label === judgement.label;
  const share = judgement.probabilities[label];
  const verdict = share === undefined ? "" : (suggested ? "suggested, " : "") + percent(share);
  return make(
    "button",
    {
      className: suggested ? "choice suggested" : "choice",
      id: key && `key-${key}`,
      ariaPressed: meme.labels[task.name] === label,
      onclick: (event) => decide(event, task.name, label),
    },
    key && make("kbd", {}, key.toUpperCase()),
    make("span", {}, label, make("small", {}, task.about[label]?.join("; "))),
    make("span", {}, judgement.unjudged.includes(label) ? "not judged" : verdict),
  );
}

function drawTask(task, keys, meme) {
  const choices = task.labels.map((label) => choice(task, label, keys.shift() ?? "", meme));
  return make("div", {}, make("h2", {}, task.name), ...choices, make("small", {}, meme.tasks[task.name].note));
}

function drawOther(other) {
  return make("li", {}, thumbnail(other), make("div", {}, make("b", {}, Object.values(other.labels).join(", ")), ` ${other.id}`, lettering(other), caption(other), ...other.entries.map(decision)));
}

function drawConflict(conflict) {
  if (!conflict.length) return [];
  const advice = "Earlier decisions on copies of this meme disagree. Yours settles it for later copies.";
  return [make("p", { className: "warning" }, advice), make("ul", { className: "others" }, ...conflict.map(drawOther))];
}

async function showReasons(digest) {
  $("reasons").replaceChildren();
  askingWhy.abort(); // or these would take all of the browser's connections while the server is busy
  askingWhy = new AbortController();
  const sentences = await ask("reasons", {}, askingWhy.signal).catch(() => []);
  if (page.state.meme?.digest === digest) $("reasons").replaceChildren(...paragraphs(sentences));
}

// Nothing of the last meme may stay: its picture, its sound or its note.
export function clearMeme() {
  shownAt = Infinity;
  if (currentView() === "zoom") openView("meme");
  $("picture").removeAttribute("src");
  $("sound").pause();
  $("sound").removeAttribute("src");
  $("note").value = "";
}

export function showMeme(meme, fresh) {
  if (fresh) {
    $("picture").src = `api/picture/${meme.digest}`;
    showReasons(meme.digest);
  }
  if (fresh && currentView() === "meme") {
    setVeil("blurred");
    scrollTo(0, 0);
  }
  showText(meme, fresh);
  $("name").textContent = meme.id;
  $("play").hidden = !meme.sound;
  $("alike").textContent = meme.flood ? ` (${meme.flood})` : "";
  $("animated").hidden = meme.frames < 2;
  $("animated").textContent = `Animated: ${meme.frames} frames, shown in turn`;
  const keys = [...LABEL_KEYS];
  const { tasks } = page.state;
  redraw($("tasks"), [meme.digest, meme.tasks, meme.labels], () => tasks.map((task) => drawTask(task, keys, meme)));
  redraw($("posted"), [meme.caption, meme.posts], () => [caption(meme), ...posts(meme)]);
  redraw($("disagreement"), meme.conflict, () => drawConflict(meme.conflict));
  redraw($("cautions"), meme.cautions, () => paragraphs(meme.cautions));
  redraw($("remarks"), [meme.remarks, meme.entries], () => [...paragraphs(meme.remarks), ...meme.entries.map(decision)]);
  redraw($("votes"), meme.votes, () => paragraphs(meme.votes));
  redraw($("similar"), meme.similar, () => meme.similar.map(drawOther));
  $("precedents").hidden = !meme.similar.length;
}

function play() {
  const sound = $("sound");
  if (!sound.paused) return sound.pause();
  sound.src = `api/sound/${page.state.meme.digest}`;
  sound.play().catch((error) => error.name === "AbortError" || say("This clip's sound could not be played.", true));
}

onOpen.zoom = () => {
  if (!page.state?.meme) return openView("meme");
  if (document.body.dataset.veil === "blurred") setVeil("grey");
  Object.assign($("enlarged"), { src: $("picture").src, className: "" });
  $("zoomed").showModal();
  $("scroller").scrollTo(0, 0);
};

$("veil").onclick = nextVeil;
$("grey").onclick = () => toggleVeil("grey");
$("reveal").onclick = () => toggleVeil("revealed");
$("skip").onclick = skip;
$("erase").onclick = () => erase(page.state.meme);
$("play").onclick = play;
$("sound").onplay = $("sound").onpause = () => ($("play").ariaPressed = !$("sound").paused);
$("picture").onload = () => (shownAt = performance.now());
$("picture").onerror = () => say("This meme's picture could not be loaded. Skip it, or reload the page.", true);
$("zoom").onclick = () => openView("zoom");
$("zoomed").oncancel = () => openView("meme");
$("enlarged").onclick = ({ target }) => target.classList.toggle("larger");
