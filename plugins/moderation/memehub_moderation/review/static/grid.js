// Many memes at once: look-alikes of the one in hand, those that nobody could judge, or skipped ones.
import { caption, lettering, thumbnail } from "./cards.js";
import { saveCurrentText } from "./corrections.js";
import { $, make, say } from "./dom.js";
import { currentView, onOpen, openView } from "./routes.js";
import { act, ask, inTurn, page } from "./server.js";

const ABOUT = {
  "look-alikes": "Memes on one template can say opposite things. Read each before you select it.",
  "not-judged": "memehub could not judge these, so they are neither harmless nor harmful until you say.",
  skipped: "These were skipped. Otherwise they come back only at the end.",
};
let memes = [];
const boxes = () => [...$("grid").querySelectorAll("input")];
const selected = () => memes.filter((_, place) => boxes()[place].checked);

function tile(meme, checked) {
  const box = make("input", { type: "checkbox", checked, onchange: countSelected });
  const labels = make("b", {}, Object.values(meme.labels).join(", "));
  return make("li", {}, make("label", {}, thumbnail(meme), box, ` ${meme.id} `, labels, lettering(meme), caption(meme)));
}

function draw(shown, ticked) {
  memes = shown;
  page.grid = memes.map((meme) => meme.digest);
  $("grid").replaceChildren(...memes.map((meme) => tile(meme, ticked(meme))));
  countSelected();
}

function labelSelected(event, task, label) {
  const chosen = selected();
  if (event.detail > 1 || !chosen.length) return;
  act(async () => {
    await saveCurrentText();
    const seen = Object.fromEntries(chosen.map((meme) => [meme.digest, meme.labels[task] ?? null]));
    const state = await ask("decide", { task, label, seen });
    for (const meme of chosen) meme.labels[task] = label;
    if (!Object.hasOwn(ABOUT, currentView())) return state;
    const ticked = selected();
    draw(memes.filter((meme) => Object.keys(meme.labels).length < state.tasks.length), (meme) => ticked.includes(meme));
    // It stays open even when empty, or a double click would land on the next meme's labels.
    if (!memes.length) $("grid").append(make("li", {}, "All of them are decided."));
    return state;
  }).then((saved) => saved || !Object.hasOwn(ABOUT, currentView()) || load());
}

function countSelected() {
  $("selected").textContent = `Label the ${selected().length} selected:`;
  for (const button of $("grid-labels").querySelectorAll("button")) button.disabled = !selected().length;
}

function labelButtons(tasks) {
  return tasks.flatMap((task) =>
    task.labels.map((label) => {
      const name = tasks.length > 1 ? `${task.name}: ${label}` : label;
      return make("button", { onclick: (event) => labelSelected(event, task.name, label) }, name);
    }),
  );
}

async function load() {
  const view = currentView();
  $("grid-about").textContent = ABOUT[view];
  $("grid-labels").replaceChildren($("selected"), ...labelButtons(page.state.tasks));
  draw([], () => false);
  try {
    const found = await inTurn(() => ask(view, {}));
    if (currentView() !== view) return;
    draw(found, (meme) => view === "look-alikes" && meme === found[0]);
    if (!found.length) $("grid").append(make("li", {}, "There are none."));
  } catch (error) {
    say(error.message, true);
  }
}

for (const view of Object.keys(ABOUT)) onOpen[view] = load;
$("open-grid").onclick = () => page.state?.meme && openView("look-alikes");
$("open-unjudged").onclick = () => openView("not-judged");
$("open-skipped").onclick = () => openView("skipped");
$("select-all").onclick = () => {
  const all = boxes().every((box) => box.checked);
  for (const box of boxes()) box.checked = !all;
  countSelected();
};
