// The meme in hand: its picture, its labels, and why it is here.
import { saveCurrentText, showText } from "./corrections.js";
import { $, currentView, make, nextVeil, percent, redraw, say, setVeil, thumbnail, toggleVeil } from "./dom.js";
import { act, ask, page } from "./server.js";

const LABEL_KEYS = "1234567890abcdfijkmnopqvwxy";
// The second half of a double click or a double press must not decide the next meme.
const CLICK_PAUSE_MS = 500;
const KEY_PAUSE_MS = 200;
let left = { digest: null, at: 0 };

export function onMeme(event, path, body, done) {
  const meme = page.state?.meme;
  const pause = event.detail ? CLICK_PAUSE_MS : KEY_PAUSE_MS;
  event.currentTarget.blur(); // or Space would press it again
  if (!meme || page.busy || event.detail > 1) return;
  if (left.digest !== meme.digest && performance.now() - left.at < pause) return;
  left = { digest: meme.digest, at: performance.now() };
  act(async () => (await saveCurrentText(), ask(path, { ...body, digest: meme.digest })), done);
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
  const sentences = await ask("reasons", {}).catch(() => []);
  if (page.state.meme?.digest === digest) $("reasons").replaceChildren(...sentences.map((x) => make("p", {}, x)));
}

export function showMeme(meme, fresh) {
  if (fresh) {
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
$("picture").onerror = () => say("This meme's picture could not be loaded. Its file may be gone.", true);
$("zoom").onclick = () => {
  if (document.body.dataset.veil === "blurred") setVeil("grey");
  $("zoomed").querySelector("img").src = $("picture").src;
  $("zoomed").showModal();
};
$("close-zoom").onclick = () => $("zoomed").close();
$("zoomed").querySelector("img").onclick = ({ target }) => target.classList.toggle("larger");
