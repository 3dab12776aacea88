// Each screen has an address, and an enlarged picture an entry, so that the browser's Back works.
import { $, all, setVeil, veil } from "./dom.js";
import { page } from "./server.js";

// By name, what a screen does when it opens (`open`), and when the store changes (`follow`).
export const views = { meme: {} };
let current = "meme";
export const currentView = () => current;

function addressed() {
  const asked = location.hash.slice(1);
  return Object.hasOwn(views, asked) ? asked : "meme";
}

export function showAddressed(wanted) {
  current = addressed();
  for (const node of all("[data-views]")) node.hidden = !node.dataset.views.split(" ").includes(current);
  for (const tab of all("nav button")) tab.ariaCurrent = tab.dataset.opens === current ? "page" : null;
  $("undo").disabled = current === "take-down"; // she would expect it to take back a tick
  setVeil("blurred");
  scrollTo(0, 0);
  page.grid = [];
  $("question").close();
  views[current].open?.(wanted);
}

// All screens share one entry in the browser's history, after the meme's.
export function openView(view, wanted) {
  const address = view === "meme" ? location.pathname : `#${view}`;
  if (history.state?.shared) history.replaceState({ shared: true }, "", address);
  else history.pushState({ shared: true }, "", address);
  showAddressed(wanted);
}

export function enlarge(meme) {
  const before = veil();
  if (before === "blurred") setVeil("grey");
  Object.assign($("enlarged"), { src: `api/picture/${meme.case}`, className: "" });
  history.pushState({ zoomed: true }, "");
  $("zoomed").onclose = () => {
    $("enlarged").removeAttribute("src");
    if (current !== "meme") setVeil(before); // she asked to see one picture, not the whole list
    if (history.state?.zoomed) history.back();
  };
  $("zoomed").showModal();
  $("scroller").scrollTo(0, 0);
}

addEventListener("popstate", () => {
  $("zoomed").close();
  if (page.state && addressed() !== current) showAddressed();
});
for (const button of all("[data-opens]")) {
  button.onclick = (event) => {
    const { opens } = button.dataset;
    button.blur();
    if (page.state && event.detail < 2) openView(opens === current && !event.isTrusted ? "meme" : opens);
  };
}
$("close-zoom").onclick = () => $("zoomed").close();
$("zoom-reveal").onclick = () => setVeil(veil() === "revealed" ? "grey" : "revealed");
$("enlarged").onclick = (event) => event.detail > 1 || event.target.classList.toggle("larger");
