// Past decisions: search them, change them, or erase a meme.
import { caption, decision, lettering, posts, thumbnail } from "./cards.js";
import { erase, relabel } from "./changes.js";
import { $, CLICK_PAUSE_MS, make, redraw, say } from "./dom.js";
import { onOpen, toggleView } from "./routes.js";
import { ask, page } from "./server.js";

const PAGE = 30;
const form = $("search").elements;
let offset = 0;
let latest = 0;
let movedAt = -Infinity;
const shownDigests = () => [...$("history").children].map((row) => row.digest);

function guarded(action) {
  return (event) => {
    if (event.detail > 1) return;
    if (event.detail && performance.now() - movedAt < CLICK_PAUSE_MS) return say("Not saved: the list had just moved.", true);
    action();
  };
}

function drawRow(meme) {
  const choices = page.state.tasks.map((task) => {
    const buttons = task.labels.map((label) => {
      const ariaPressed = (meme.labels[task.name] ?? meme.inherited[task.name]) === label;
      return make("button", { ariaPressed, onclick: guarded(() => ariaPressed || relabel(meme, task.name, label)) }, label);
    });
    return make("div", { className: "tools" }, `${task.name}:`, ...buttons);
  });
  const eraser = make("button", { className: "erase", onclick: guarded(() => erase(meme)) }, "Erase");
  const about = [make("b", {}, meme.id), lettering(meme), caption(meme), ...posts(meme), make("small", {}, meme.case)];
  return [thumbnail(meme), make("div", {}, ...about, ...choices, ...meme.entries.map(decision), eraser)];
}

function drawRows(memes) {
  const rows = new Map([...$("history").children].map((row) => [row.digest, row]));
  const drawn = memes.map((meme) => {
    const row = rows.get(meme.digest) ?? make("li", { digest: meme.digest });
    redraw(row, meme, () => drawRow(meme));
    return row;
  });
  const moved = String(shownDigests()) !== String(memes.map((meme) => meme.digest));
  if (moved) $("history").replaceChildren(...drawn);
  return moved;
}

function offer(select, everything, options) {
  const chosen = select.value;
  redraw(select, options, () => [["", everything], ...options].map(([value, name]) => make("option", { value }, name)));
  select.value = chosen;
}

async function load(asked) {
  const [task, label] = JSON.parse(form.label.value || '["", ""]');
  const search = { text: form.text.value, task, label, reviewer: form.reviewer.value, reposts: form.reposts.checked, offset };
  const request = ++latest;
  try {
    const query = new URLSearchParams([...Object.entries(search), ...shownDigests().map((digest) => ["shown", digest])]);
    const { total, memes, shown, reviewers } = await ask(`history?${query}`);
    if (request !== latest) return;
    if (offset && !memes.length) return turn(0);
    const labels = page.state.tasks.flatMap(({ name, labels }) => labels.map((x) => [JSON.stringify([name, x]), `${name}: ${x}`]));
    offer(form.label, "Any label", labels);
    offer(form.reviewer, "Anyone", reviewers.map((name) => [name, name]));
    // New rows would put another meme under the pointer, so there they wait to be asked for.
    const held = !asked && $("history").matches(":hover") && memes.some((meme) => !shownDigests().includes(meme.digest));
    if (drawRows(held ? shown : memes) && !asked) movedAt = performance.now();
    $("show-new").hidden = !held;
    $("found").textContent = memes.length ? `${offset + 1} to ${offset + memes.length} of ${total}` : "Nothing found.";
    $("newer").disabled = offset === 0;
    $("older").disabled = offset + PAGE >= total;
  } catch (error) {
    say(error.message, true);
  }
}

function turn(to) {
  offset = to;
  scrollTo(0, 0);
  load(true);
}

export const followHistory = () => load(false);

onOpen.history = () => turn(0);
$("search").oninput = () => turn(0);
$("search").onsubmit = (event) => event.preventDefault();
$("show-new").onclick = () => turn(offset);
$("newer").onclick = () => turn(offset - PAGE);
$("older").onclick = () => turn(offset + PAGE);
$("open-history").onclick = () => page.state && toggleView("history");
