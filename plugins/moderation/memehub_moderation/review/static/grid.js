// Many memes at once: look-alikes of the one in hand, those that nobody could judge, or skipped ones.
import { tile } from "./cards.js";
import { $, all, complain, make } from "./dom.js";
import { saveCurrentText } from "./drafts.js";
import { allChoices, isFinished, request, withChoice } from "./labels.js";
import { currentView, views } from "./routes.js";
import { act, ask, inTurn, page, perform } from "./server.js";

const GRIDS = {
  "look-alikes": ["Look-alikes", "Memes on one template can say opposite things. Read each before you select it."],
  "not-judged": ["Not judged", "memehub could not judge these, so they are neither harmless nor harmful until you say."],
  skipped: ["Skipped", "Unless you decide them here, they come back at the end."],
};
let memes = [];
const boxes = () => all("#grid input");
const selected = () => boxes().flatMap((box, place) => (box.checked ? [memes[place]] : []));
const isOpen = () => Object.hasOwn(GRIDS, currentView());

function draw(shown, ticked, ifNone) {
  memes = shown;
  page.grid = memes.map((meme) => meme.case);
  const tiles = memes.map((meme) => tile(meme, make("input", { type: "checkbox", checked: ticked.includes(meme), onchange: countSelected })));
  $("grid").replaceChildren(...(memes.length ? tiles : [make("li", {}, ifNone)]));
  countSelected();
}

async function labelSelected(event, chosen) {
  const picked = selected();
  if (event.detail > 1 || !picked.length) return;
  const saved = await act(async () => {
    await saveCurrentText();
    const seen = Object.fromEntries(picked.map((meme) => [meme.case, meme.labels]));
    const state = await perform("decide", { seen, ...request(chosen) }, [Object.keys(seen), chosen]);
    for (const meme of picked) meme.labels = withChoice(chosen, meme.labels);
    // It stays open even when empty, or a double click would land on the next meme's labels.
    if (isOpen()) draw(memes.filter((meme) => !isFinished(meme.labels)), selected(), "All of them are decided.");
    return state;
  });
  if (!saved && isOpen()) load();
}

function countSelected() {
  $("selected").textContent = `For the ${selected().length} selected:`;
  for (const button of all("#grid-labels button")) button.disabled = !selected().length;
}

async function load() {
  const view = currentView();
  [$("grid-title").textContent, $("grid-about").textContent] = GRIDS[view];
  const button = (chosen) => make("button", { className: chosen.kind, onclick: (event) => labelSelected(event, chosen) }, chosen.name);
  $("grid-labels").replaceChildren($("selected"), ...allChoices().map(button));
  draw([], [], "");
  const found = await inTurn(() => ask(`grid/${view}`, {})).catch(complain);
  if (found && currentView() === view) draw(found, view === "look-alikes" ? [found[0]] : [], "There are none.");
}

for (const view of Object.keys(GRIDS)) views[view] = { open: load };
$("select-all").onclick = () => {
  const every = boxes().every((box) => box.checked);
  for (const box of boxes()) box.checked = !every;
  countSelected();
};
