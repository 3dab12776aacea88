// Meme text reaches the page only through `append`, `textContent` and `value`, so it stays text.
export const $ = (id) => document.getElementById(id);
// Never 0% or 100%: no model is that sure.
export const percent = (share) => `${Math.min(Math.max(Math.round(100 * share), 1), 99)}%`;

export function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// Only when its data has changed, so that a poll never replaces a button under the pointer.
export function redraw(node, data, draw) {
  const drawn = JSON.stringify(data);
  if (node.drawn !== drawn) node.replaceChildren(...draw());
  node.drawn = drawn;
}

export function thumbnail(meme) {
  if (!meme.pictured) return make("span", { className: "thumbnail" }, "No copy kept");
  const picture = make("img", { loading: "lazy", alt: "", src: `api/picture/${meme.digest}?size=small` });
  return make("span", { className: "thumbnail" }, picture);
}

export function say(message, warning = false) {
  $("status").textContent = message;
  $("status").className = warning ? "warning" : "";
}

export function openView(name) {
  document.body.dataset.view = name;
  setVeil("blurred");
  scrollTo(0, 0);
}

export const currentView = () => document.body.dataset.view;

export function setVeil(veil) {
  document.body.dataset.veil = veil;
}

export function toggleVeil(veil) {
  setVeil(document.body.dataset.veil === veil ? "blurred" : veil);
}

export function nextVeil() {
  setVeil({ blurred: "grey", grey: "revealed", revealed: "blurred" }[document.body.dataset.veil]);
}
