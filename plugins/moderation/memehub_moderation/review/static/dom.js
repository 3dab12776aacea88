// Users' text reaches the page only through `append`, `textContent` and `value`, so it stays text.
export const $ = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
// The second half of a double click must not land on something that has only just appeared.
export const CLICK_PAUSE_MS = 450;

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const paragraphs = (lines) => lines.map((line) => make("p", {}, line));

// Only when its data has changed, so that a poll never replaces a button under the pointer.
export function redraw(node, data, draw) {
  const drawn = JSON.stringify(data);
  if (node.drawn !== drawn) node.replaceChildren(...draw().filter(Boolean));
  node.drawn = drawn;
}

export const showLines = (id, lines) => redraw($(id), lines, () => paragraphs(lines));

// Gives the list one child for each key, and keeps those that it has. Returns them.
export function arrange(list, keys, create) {
  const before = new Map([...list.children].map((node) => [node.key, node]));
  const nodes = keys.map((key) => before.get(key) ?? Object.assign(create(), { key }));
  if (nodes.length !== before.size || nodes.some((node, place) => node !== list.children[place])) {
    list.replaceChildren(...nodes);
    if (before.size) list.movedAt = performance.now();
  }
  return nodes;
}

// A handler for a control in such a list, which ignores a click that was meant for another row.
export function onRow(list, handle) {
  return (event) => {
    const moved = event.detail && performance.now() - list.movedAt < CLICK_PAUSE_MS;
    if (!moved && event.detail < 2) return handle(event);
    event.preventDefault();
    if (event.detail < 2) say("Not saved: the list had just moved.", true);
  };
}

export function drawPages(node, offset, { page, total }, turn) {
  const button = (words, to) => make("button", { disabled: to < 0 || to >= total, onclick: () => turn(to) }, words);
  redraw(node, [offset, total], () => (total > page ? [button("Previous", offset - page), button("Next", offset + page)] : []));
}

export function say(message, warning = false) {
  $("status").textContent = message;
  $("status").className = warning ? "warning" : "";
}

export const complain = (error) => say(error.message, true);

// `answers` are values by their button's words. Resolves to the chosen one, or undefined.
export function choose(question, answers, ...details) {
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
    const buttons = Object.entries({ ...answers, [Object.keys(answers).length ? "Cancel" : "Close"]: undefined }).map(button);
    dialog.replaceChildren(make("h2", { id: "asked" }, question), ...details.filter(Boolean), make("div", { className: "tools" }, ...buttons));
    dialog.onclose = () => {
      if (dialog.open) return;
      dialog.replaceChildren(); // it may show what has now been erased
      resolve();
    };
    dialog.showModal();
  });
}

export const veil = () => document.body.dataset.veil;

export function setVeil(name) {
  document.body.dataset.veil = name;
  const next = { blurred: "Unblur", grey: "Colour", revealed: "Blur" }[name];
  for (const button of all(".next-veil:not(#veil)")) button.textContent = next;
}

export const toggleVeil = (name) => setVeil(veil() === name ? "blurred" : name);
export const nextVeil = () => setVeil({ blurred: "grey", grey: "revealed", revealed: "blurred" }[veil()]);
