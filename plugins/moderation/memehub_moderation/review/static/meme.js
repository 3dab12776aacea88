// The meme in hand: its picture, its labels, and what is known about it.
import { badges, caption, decisions, lettering, post, thumbnail } from "./cards.js";
import { erase } from "./changes.js";
import { $, CLICK_PAUSE_MS, count, make, paragraphs, redraw, say, setVeil, showLines, toggleVeil } from "./dom.js";
import { saveCurrentText, showNote, showText, takeNote } from "./drafts.js";
import { choiceGroups, isChosen, request, withChoice } from "./labels.js";
import { currentView, enlarge } from "./routes.js";
import { act, ask, page, perform } from "./server.js";

const LABEL_KEYS = "1234567890abcfijkmoqvwxy";
const KEY_PAUSE_MS = 150;
let shownAt = Infinity;
let explained;
let askingWhy = new AbortController();
// What this run of quick keys has saved. The screen may not have shown it yet.
let run = {};

// Never 0% or 100%: no model is that sure.
const percent = (share) => `${Math.min(Math.max(Math.round(100 * share), 1), 99)}%`;

// The meme that was on the screen when the key came, unless that is a click's second half.
function pressedOn(event) {
  event.currentTarget.blur(); // or Space would press it again
  if (!page.state?.meme) say("Not saved: no meme was on the screen.", true);
  return event.detail > 1 ? null : page.state?.meme;
}

const hasMovedOn = (meme) => page.state.meme?.case !== meme.case;

// A key that comes while another is being saved waits its turn, and never goes to a meme unseen.
function decide(event, chosen) {
  const meme = pressedOn(event);
  if (!meme) return;
  if (performance.now() - shownAt < (event.detail ? CLICK_PAUSE_MS : KEY_PAUSE_MS)) {
    return say("Not saved: that came before this meme could be seen.", true);
  }
  if (!page.busy || run.case !== meme.case) run = { case: meme.case, labels: meme.labels };
  const [saved, note] = [run, takeNote()];
  act(async () => {
    const late = hasMovedOn(meme) && { said: `That key came while ${meme.id} was on the screen, so it is saved as “${chosen.name}”.`, heed: true };
    if (saved.last === chosen.name) return { ...page.state, said: saved.said, ...late };
    await saveCurrentText();
    const body = { seen: { [meme.case]: saved.labels }, ...request(chosen, saved.labels), note };
    const state = await perform("decide", body, [meme.case, chosen]);
    Object.assign(saved, { labels: withChoice(chosen, saved.labels), last: chosen.name, said: state.said });
    return { ...state, ...late };
  });
}

function skip(event) {
  const meme = pressedOn(event);
  if (!meme) return;
  const note = takeNote();
  act(async () => {
    if (hasMovedOn(meme)) throw new Error(`Nothing was skipped: that key came while ${meme.id} was on the screen.`);
    await saveCurrentText();
    return perform("skip", { note }, meme.case);
  });
}

// Whether the experts suggest this choice, and their view of it in a word or two.
function opinion({ task, label, kind }, meme) {
  if (!task) {
    const suggested = Object.fromEntries(Object.entries(meme.tasks).map(([name, judged]) => [name, judged.label]));
    return isChosen({}, suggested) ? [true, "suggested"] : [false, ""];
  }
  const judged = meme.tasks[task];
  const share = judged?.probabilities[label];
  if (share === undefined) return [false, kind === "harmless" ? "" : "not judged"];
  const suggested = label === judged.label;
  if (page.state.trained) return [suggested, (suggested ? "suggested, " : "") + percent(share)];
  // With no model, a figure would look surer than it is.
  if (!suggested) return [false, ""];
  return [true, kind === "harmful" ? "may break" : "suggested"];
}

function drawChoice(chosen, key, meme) {
  const [suggested, verdict] = opinion(chosen, meme);
  return make(
    "button",
    {
      className: `choice ${chosen.kind} ${suggested ? "suggested" : ""}`,
      id: key && `key-${key}`,
      title: chosen.about ?? "",
      ariaPressed: isChosen(chosen, meme.labels),
      onclick: (event) => decide(event, chosen),
    },
    key && make("kbd", {}, key.toUpperCase()),
    make("span", {}, make("b", {}, chosen.name), make("small", {}, chosen.about)),
    make("small", {}, verdict),
  );
}

function drawChoices(meme) {
  const keys = [...LABEL_KEYS];
  return choiceGroups().flatMap(({ title, choices }) => [
    title && make("h3", {}, title),
    make("div", { className: "choices" }, ...choices.map((chosen) => drawChoice(chosen, keys.shift() ?? "", meme))),
  ]);
}

function drawPosts({ posts, post_count, appeals }) {
  // The key is not for a post that was decided by itself, so its author must not lead.
  const isApart = (one) => appeals.some((appeal) => appeal.post.post === one.post);
  const lines = posts.toSorted((a, b) => isApart(a) - isApart(b)).map(post).filter(Boolean);
  if (post_count < 2) return lines;
  const more = post_count > posts.length && make("small", {}, `and ${post_count - posts.length} more`);
  const summary = `Posted ${post_count} times`;
  return [lines[0], lines[1] ? make("details", {}, make("summary", {}, summary), ...lines.slice(1), more) : make("small", {}, summary)];
}

function drawOther(other) {
  const about = [...badges(other.labels), ` ${other.id}`, lettering(other), caption(other), ...decisions(other.entries)];
  return make("li", {}, thumbnail(other), make("div", {}, ...about));
}

function drawDisagreement({ appeals, conflict }) {
  return [
    appeals.length > 0 && make("p", {}, `${count(appeals.length, "post")} of this meme got another decision, and will keep it. Decide for the others, and for later copies.`),
    ...appeals.slice(0, 3).map((appeal) => make("div", {}, post(appeal.post), ...decisions(appeal.entries))),
    conflict.length > 0 && make("p", {}, "Earlier decisions on copies of this meme disagree. Yours settles it for later copies."),
    conflict.length > 0 && make("ul", { className: "others" }, ...conflict.map(drawOther)),
  ];
}

async function showReasons(meme) {
  explained = JSON.stringify(meme.tasks);
  askingWhy.abort(); // or these would take all of the browser's connections while the server is busy
  askingWhy = new AbortController();
  const sentences = await ask("reasons", {}, askingWhy.signal).catch(() => null);
  if (sentences && !hasMovedOn(meme)) showLines("reasons", sentences);
}

// Nothing of the last meme may stay: its picture, its sound or its note.
export function clearMeme() {
  shownAt = Infinity;
  if (currentView() === "meme") $("zoomed").close();
  $("picture").removeAttribute("src");
  $("sound").pause();
  $("sound").removeAttribute("src");
  sessionStorage.removeItem("note");
  showLines("reasons", []);
}

export function showMeme(meme, fresh) {
  if (fresh) {
    $("picture").src = `api/picture/${meme.case}`;
    showNote(meme);
  }
  // A new model may judge it anew while it is on the screen.
  if (fresh || explained !== JSON.stringify(meme.tasks)) showReasons(meme);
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
  redraw($("tasks"), [meme.case, meme.tasks, meme.labels, page.state.trained], () => drawChoices(meme));
  redraw($("posted"), [meme.posts, meme.post_count, meme.appeals], () => drawPosts(meme));
  redraw($("caption"), meme.caption, () => [caption(meme)]);
  redraw($("disagreement"), [meme.appeals, meme.conflict], () => drawDisagreement(meme));
  redraw($("remarks"), [meme.remarks, meme.entries], () => [...paragraphs(meme.remarks), ...decisions(meme.entries)]);
  redraw($("similar"), meme.similar, () => meme.similar.map(drawOther));
  showLines("cautions", meme.cautions);
  showLines("votes", meme.votes);
  $("precedents").hidden = !meme.similar.length;
}

function play() {
  const sound = $("sound");
  if (!sound.paused) return sound.pause();
  sound.src = `api/sound/${page.state.meme.case}`;
  sound.play().catch((error) => error.name === "AbortError" || say("This clip's sound could not be played.", true));
}

$("grey").onclick = () => toggleVeil("grey");
$("reveal").onclick = () => toggleVeil("revealed");
$("skip").onclick = skip;
$("erase").onclick = () => erase(page.state.meme);
$("play").onclick = play;
$("sound").onplay = $("sound").onpause = () => ($("play").ariaPressed = !$("sound").paused);
$("picture").onload = () => (shownAt = performance.now());
$("picture").onerror = () => say("This meme's picture could not be loaded. Skip it, or reload the page.", true);
$("zoom").onclick = () => page.state?.meme && enlarge(page.state.meme);
