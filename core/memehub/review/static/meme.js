// The meme in hand: its picture, its labels, and why it is here.
import { saveCurrentText, showText } from "./corrections.js";
import { $, currentView, make, nextVeil, percent, redraw, say, setVeil, thumbnail, toggleVeil } from "./dom.js";
import { act, ask, page } from "./server.js";

const LABEL_KEYS = "1234567890abcdfijkmnopqvwxy";
// The second half of a double click or a double press must not decide a meme that nobody has seen.
const CLICK_PAUSE_MS = 450;
const KEY_PAUSE_MS = 150;
let shownAt = Infinity;
let askingWhy = new AbortController();

export function onMeme(event, path, body, done) {
  const meme = page.state?.meme;
  event.currentTarget.blur(); // or Space would press it again
  if (!meme || page.busy || event.detail > 1) return;
  if (path === "decide" && performance.now() - shownAt < (event.detail ? CLICK_PAUSE_MS : KEY_PAUSE_MS)) {
    return say("Not saved: that came before this meme could be seen.", true);
  }
  act(async () => (await saveCurrentText(), ask(path, { ...body, digest: meme.digest })), done);
}

export async function erase(meme) {
  const question =
    `Erase ${meme.id}, its decisions and its text from the decisions file? This cannot be undone. ` +
    "A model that learned from it keeps its text until you retrain.";
  return confirm(question) && act(() => ask("erase", { of: meme.digest }), `Erased ${meme.id}.`);
}

function choice(task, label, key, meme) {
  const decision = meme.tasks[task.name];
  const suggested = label === decision.label;
  const body = { task: task.name, label, seen: { [meme.digest]: meme.labels[task.name] ?? null } };
  return make(
    "button",
    {
      className: suggested ? "choice suggested" : "choice",
      id: key && `key-${key}`,
      ariaPressed: meme.labels[task.name] === label,
      onclick: (event) => onMeme(event, "decide", body, `Saved: ${label}`),
    },
    key && make("kbd", {}, key.toUpperCase()),
    make("span", {}, label, make("small", {}, task.about[label]?.join("; "))),
    make("span", {}, (suggested ? "suggested, " : "") + percent(decision.probabilities[label])),
  );
}

function drawTask(task, keys, meme) {
  const choices = task.labels.map((label) => choice(task, label, keys.shift() ?? "", meme));
  return make("div", {}, make("h2", {}, task.name), ...choices, make("small", {}, meme.tasks[task.name].note));
}

function drawRemarks(meme) {
  const line = (text, className = "") => make("p", { className }, text);
  const lines = [line(`Why this meme: ${meme.why}`)];
  if (meme.caption) lines.push(line(`Posted with: ${meme.caption}`));
  if (meme.match) lines.push(line(`It looks like a repost of ${meme.match}.`, "warning"));
  if (meme.unread) lines.push(line(`Some text was not read: ${meme.unread}`, "warning"));
  if (meme.copies.length) lines.push(line(`Your label also goes to its identical copies: ${meme.copies.join(", ")}`));
  for (const [task, decision] of Object.entries(meme.tasks)) {
    const votes = Object.entries(decision.experts).map(([expert, probabilities]) => {
      const [label, probability] = Object.entries(probabilities).sort((a, b) => b[1] - a[1])[0];
      return `${expert} votes ${label}, ${percent(probability)}`;
    });
    const abstentions = Object.entries(decision.abstained ?? {}).map(([expert, why]) => `${expert} abstains: ${why}`);
    if (decision.review_reasons.length) lines.push(line(`${task}: ${decision.review_reasons.join("; ")}`, "warning"));
    lines.push(make("small", {}, `${task}: ${[...votes, ...abstentions].join("; ")}`));
  }
  return lines;
}

function drawSimilar(similar) {
  if (!similar.length) return [make("li", {}, "None yet.")];
  return similar.map((other) => {
    const labels = make("b", {}, Object.values(other.labels).join(", "));
    return make("li", {}, thumbnail(other), make("div", {}, labels, make("small", {}, other.text.slice(0, 110))));
  });
}

async function showReasons(digest) {
  $("reasons").replaceChildren();
  askingWhy.abort(); // or these would take all of the browser's connections while the server is busy
  askingWhy = new AbortController();
  const sentences = await ask("reasons", {}, askingWhy.signal).catch(() => []);
  if (page.state.meme?.digest === digest) $("reasons").replaceChildren(...sentences.map((x) => make("p", {}, x)));
}

export function showMeme(meme, fresh) {
  if (fresh) {
    shownAt = Infinity;
    $("zoomed").close();
    $("picture").removeAttribute("src"); // or the last picture would stay while this one loads
    $("picture").src = `api/picture/${meme.digest}`;
    showReasons(meme.digest);
  }
  if (fresh && currentView() === "meme") {
    setVeil("blurred");
    scrollTo(0, 0);
  }
  showText(meme, fresh);
  $("erase").hidden = !meme.kept;
  $("name").textContent = meme.id;
  $("animated").hidden = meme.frames < 2;
  $("animated").textContent = `Animated: ${meme.frames} frames, shown in turn`;
  const keys = [...LABEL_KEYS];
  const { tasks } = page.state;
  redraw($("tasks"), [meme.digest, meme.tasks, meme.labels], () => tasks.map((task) => drawTask(task, keys, meme)));
  redraw($("remarks"), meme, () => drawRemarks(meme));
  redraw($("similar"), meme.similar, () => drawSimilar(meme.similar));
}

$("veil").onclick = nextVeil;
$("grey").onclick = () => toggleVeil("grey");
$("reveal").onclick = () => toggleVeil("revealed");
$("skip").onclick = (event) => onMeme(event, "skip", {}, "Skipped.");
$("erase").onclick = () => erase(page.state.meme);
$("picture").onload = () => (shownAt = performance.now());
$("picture").onerror = () => say("This meme's picture could not be loaded. Skip it, or reload the page.", true);
$("zoom").onclick = () => {
  if (document.body.dataset.veil === "blurred") setVeil("grey");
  $("zoomed").querySelector("img").src = $("picture").src;
  $("zoomed").showModal();
};
$("close-zoom").onclick = () => $("zoomed").close();
$("zoomed").querySelector("img").onclick = ({ target }) => target.classList.toggle("larger");
