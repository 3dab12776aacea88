// Meme text reaches the page only through `append`, `textContent` and `value`, so it stays text.
export const $ = (id) => document.getElementById(id);
// Never 0% or 100%: no model is that sure.
export const percent = (share) => `${Math.min(Math.max(Math.round(100 * share), 1), 99)}%`;
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// The second half of a double click must not land on something that has only just appeared.
export const CLICK_PAUSE_MS = 450;

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const paragraphs = (lines) => lines.map((line) => make("p", {}, line));

// Only when its data has changed, so that a poll never replaces a button under the pointer.
export function redraw(node, data, draw) {
  const drawn = JSON.stringify(data);
  if (node.drawn !== drawn) node.replaceChildren(...draw().filter(Boolean));
  node.drawn = drawn;
}

export function say(message, warning = false) {
  $("status").textContent = message;
  $("status").className = warning ? "warning" : "";
}

// `answers` are values by their button's words. Resolves to the chosen one, or undefined.
export function choose(question, answers) {
  const dialog = $("question");
  if (dialog.open) return Promise.resolve();
  return new Promise((resolve) => {
    const button = ([words, value]) => {
      const onclick = (event) => {
        if (event.detail > 1) return;
        resolve(value);
        dialog.close();
      };
      return make("button", { onclick, autofocus: value === undefined }, words);
    };
    const buttons = Object.entries({ ...answers, Cancel: undefined }).map(button);
    dialog.replaceChildren(make("p", { id: "asked" }, question), make("div", { className: "tools" }, ...buttons));
    dialog.onclose = () => resolve();
    dialog.showModal();
  });
}

export function setVeil(veil) {
  document.body.dataset.veil = veil;
}

export function toggleVeil(veil) {
  setVeil(document.body.dataset.veil === veil ? "blurred" : veil);
}

export function nextVeil() {
  setVeil({ blurred: "grey", grey: "revealed", revealed: "blurred" }[document.body.dataset.veil]);
}
