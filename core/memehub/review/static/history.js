// Past decisions: search them, change them, or erase a meme.
import { $, currentView, make, openView, redraw, say, thumbnail } from "./dom.js";
import { erase } from "./meme.js";
import { act, ask, page } from "./server.js";

const PAGE = 30;
const form = $("search").elements;
let offset = 0;
let latest = 0;

function entryLine({ task, label, reviewer, time, undone }) {
  const when = new Date(`${time.replace(" ", "T")}Z`).toLocaleString();
  return make("small", {}, `${task}: ${label}, by ${reviewer || "someone unnamed"}, ${when}${undone ? " (undone)" : ""}`);
}

async function change(meme, task, label) {
  if (page.busy) return;
  const seen = { [meme.digest]: meme.labels[task] ?? null };
  await act(() => ask("decide", { task, label, seen }), `Changed ${meme.id} to ${label}.`);
  // In place: a list that reordered itself would put another meme under a second click.
  const found = await ask(`history?${new URLSearchParams({ digest: meme.digest })}`).catch(() => null);
  if (found?.memes.length) $(`meme-${meme.digest}`)?.replaceWith(row(found.memes[0]));
}

function row(meme) {
  const choices = page.state.tasks.map((task) => {
    const buttons = task.labels.map((label) =>
      make("button", { ariaPressed: meme.labels[task.name] === label, onclick: () => change(meme, task.name, label) }, label),
    );
    return make("div", { className: "tools" }, `${task.name}:`, ...buttons);
  });
  const eraser = !meme.repost && make("button", { className: "erase", onclick: async () => (await erase(meme)) && load() }, "Erase");
  const about = [make("b", {}, meme.id), make("p", { dir: "auto" }, meme.text), make("small", {}, meme.repost)];
  const details = make("div", {}, ...about, ...choices, ...meme.entries.map(entryLine), eraser);
  return make("li", { id: `meme-${meme.digest}` }, thumbnail(meme), details);
}

function offer(select, everything, options) {
  const chosen = select.value;
  redraw(select, options, () => [["", everything], ...options].map(([value, name]) => make("option", { value }, name)));
  select.value = chosen;
}

export async function load() {
  const [task, label] = JSON.parse(form.label.value || '["", ""]');
  const search = { text: form.text.value, task, label, reviewer: form.reviewer.value, reposts: form.reposts.checked, offset };
  const request = ++latest;
  try {
    const { total, memes, reviewers } = await ask(`history?${new URLSearchParams(search)}`);
    if (request !== latest) return;
    const labels = page.state.tasks.flatMap((own) => own.labels.map((x) => [JSON.stringify([own.name, x]), `${own.name}: ${x}`]));
    offer(form.label, "Any label", labels);
    offer(form.reviewer, "Anyone", reviewers.map((name) => [name, name]));
    $("found").textContent = memes.length ? `${offset + 1} to ${offset + memes.length} of ${total}` : "Nothing found.";
    $("history").replaceChildren(...memes.map(row));
    $("newer").disabled = offset === 0;
    $("older").disabled = offset + PAGE >= total;
  } catch (error) {
    say(error.message, true);
  }
}

function turn(to) {
  offset = to;
  scrollTo(0, 0);
  load();
}

$("search").oninput = () => turn(0);
$("search").onsubmit = (event) => event.preventDefault();
$("newer").onclick = () => turn(offset - PAGE);
$("older").onclick = () => turn(offset + PAGE);
$("open-history").onclick = () => {
  if (!page.state) return;
  openView(currentView() === "history" ? "meme" : "history");
  turn(0);
};
