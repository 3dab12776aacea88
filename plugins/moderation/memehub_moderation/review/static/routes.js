// Each view has an address, so that the browser's Back returns to the meme.
import { $, setVeil } from "./dom.js";
import { page } from "./server.js";

// By view, what to do when it opens.
export const onOpen = { meme: () => {} };
export const currentView = () => document.body.dataset.view;

export function showAddressed() {
  const asked = location.hash.slice(1);
  const view = Object.hasOwn(onOpen, asked) ? asked : "meme";
  if (view !== "zoom" && currentView() !== "zoom") {
    setVeil("blurred");
    scrollTo(0, 0);
  }
  document.body.dataset.view = view;
  page.grid = [];
  $("question").close();
  if (view !== "zoom") $("zoomed").close();
  onOpen[view]();
}

// All views share one entry in the browser's history, after the meme's.
export function openView(view) {
  const address = view === "meme" ? location.pathname : `#${view}`;
  if (history.state?.shared) history.replaceState({ shared: true }, "", address);
  else history.pushState({ shared: true }, "", address);
  showAddressed();
}

export const toggleView = (view) => openView(currentView() === view ? "meme" : view);

addEventListener("popstate", showAddressed);
for (const button of document.querySelectorAll(".back")) button.onclick = () => openView("meme");
