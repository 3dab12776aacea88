// Each key presses a control that is on the page.
import { $ } from "./dom.js";
import { currentView, openView } from "./routes.js";

const ANYWHERE = { r: "reveal", g: "grey", u: "undo", h: "open-history", d: "open-take-down", t: "retrain" };
const ON_A_MEME = { s: "skip", e: "text", n: "note", z: "zoom", l: "open-grid", p: "play" };
const ZOOMED = { r: "reveal", g: "grey", z: "enlarged" };

// Under a Hindi or Chinese layout the key gives another letter, so its place decides.
function latin(event) {
  if (/^[a-z0-9]$/i.test(event.key)) return event.key.toLowerCase();
  return /^(?:Key|Digit)(\w)$/.exec(event.code)?.[1].toLowerCase();
}

function shortcut(key) {
  if ($("zoomed").open) return ZOOMED[key];
  if (currentView() === "meme") return ANYWHERE[key] ?? ON_A_MEME[key] ?? `key-${key}`;
  return ANYWHERE[key];
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || $("question").open || $("welcome").open) return;
  if (event.target.closest?.("textarea, select, input:not([type=checkbox])")) {
    const leaves = event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"));
    if (leaves && !event.isComposing) event.target.blur();
    return;
  }
  if (event.key === "Escape") return $("zoomed").open || currentView() === "meme" || openView("meme");
  // Its scrolling would still be under way when the next meme came, and carry that out of view.
  if (event.key === " " && event.target === document.body && currentView() === "meme") {
    return event.preventDefault();
  }
  const target = $(shortcut(latin(event)));
  if (!target || target.hidden) return;
  event.preventDefault();
  if (target.matches("textarea, input")) target.focus();
  else target.click();
});
