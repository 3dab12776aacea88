// Look-alikes of the meme in hand, to label a flood at once.
import { saveCurrentText } from "./corrections.js";
import { $, make, openView, say, thumbnail } from "./dom.js";
import { act, ask, page } from "./server.js";

let memes = [];
const boxes = () => [...$("grid").querySelectorAll("input")];
const selected = () => memes.filter((_, place) => boxes()[place].checked);

function tile(meme, place) {
  const box = make("input", { type: "checkbox", checked: place === 0, onchange: drawLabels });
  const labels = make("b", {}, Object.values(meme.labels).join(", "));
  const words = make("small", { dir: "auto" }, meme.text);
  return make("li", {}, make("label", {}, thumbnail(meme), box, ` ${meme.id} `, labels, words));
}

async function labelSelected(task, label) {
  const chosen = selected();
  if (page.busy || !chosen.length) return;
  const seen = Object.fromEntries(chosen.map((meme) => [meme.digest, meme.labels[task] ?? null]));
  const done = `Saved: ${label}, for ${chosen.length}. Undo takes back all of them.`;
  if (!(await act(async () => (await saveCurrentText(), ask("decide", { task, label, seen })), done))) {
    return load();
  }
  for (const meme of chosen) meme.labels[task] = label;
  const unfinished = (meme) => Object.keys(meme.labels).length < page.state.tasks.length;
  memes = memes.filter(unfinished);
  $("grid").replaceChildren(...memes.map(tile));
  boxes().forEach((box, place) => (box.checked = chosen.includes(memes[place])));
  drawLabels();
  // It stays open even when empty, or a double click would land on the next meme's labels.
  if (!memes.length) $("grid").append(make("li", {}, "All of them are decided."));
}

function drawLabels() {
  const { tasks } = page.state;
  const count = selected().length;
  const buttons = tasks.flatMap((task) =>
    task.labels.map((label) => {
      const name = tasks.length > 1 ? `${task.name}: ${label}` : label;
      return make("button", { disabled: !count, onclick: () => labelSelected(task.name, label) }, name);
    }),
  );
  $("grid-labels").replaceChildren(make("span", {}, `Label the ${count} selected:`), ...buttons);
}

async function load() {
  try {
    memes = await ask("look-alikes", {});
    $("grid").replaceChildren(...memes.map(tile));
    drawLabels();
    openView("grid");
  } catch (error) {
    say(error.message, true);
  }
}

$("open-grid").onclick = load;
$("select-all").onclick = () => {
  const all = boxes().every((box) => box.checked);
  for (const box of boxes()) box.checked = !all;
  drawLabels();
};
