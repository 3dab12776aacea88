import { $, currentView, openView } from "./dom.js";

const ANYWHERE = { r: "reveal", g: "grey", u: "undo", h: "open-history" };
const ON_A_MEME = { s: "skip", t: "retrain", e: "text", z: "zoom", l: "open-grid" };

// Under a Hindi or Chinese layout the key gives another letter, so its place decides.
function latin(event) {
  if (/^[a-z0-9]$/i.test(event.key)) return event.key.toLowerCase();
  return /^(?:Key|Digit)(\w)$/.exec(event.code)?.[1].toLowerCase();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || $("zoomed").open) return;
  if (event.target.matches?.("textarea, input:not([type=checkbox])")) {
    if (event.key === "Escape" && !event.isComposing) event.target.blur();
    return;
  }
  if (event.key === "Escape") return currentView() === "meme" || openView("meme");
  const key = latin(event);
  const onMeme = currentView() === "meme" ? (ON_A_MEME[key] ?? `key-${key}`) : null;
  const target = $(ANYWHERE[key] ?? onMeme);
  if (!target) return;
  event.preventDefault();
  if (target === $("text")) target.focus();
  else target.click();
});
