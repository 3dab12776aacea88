// How much harm was found and how much is left, by which a moderator knows when to stop.
import { $, paragraphs, redraw } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [40, 310, 22, 112];

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function drawPlot({ curve, reviewed, found }) {
  const x = (memes) => LEFT + ((RIGHT - LEFT) * memes) / Math.max(reviewed, 1);
  const y = (harmful) => BOTTOM - ((BOTTOM - TOP) * harmful) / Math.max(found, 1);
  return [
    shape("path", { class: "axes", d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` }),
    shape("polyline", { points: curve.map(([memes, harmful]) => `${x(memes)},${y(harmful)}`).join(" ") }),
    shape("text", { x: LEFT, y: TOP - 10 }, "Harmful memes found"),
    shape("text", { x: LEFT - 6, y: TOP + 4, "text-anchor": "end" }, Math.max(found, 1)),
    shape("text", { x: LEFT - 6, y: BOTTOM + 4, "text-anchor": "end" }, 0),
    shape("text", { x: LEFT, y: BOTTOM + 16 }, "Memes reviewed"),
    shape("text", { x: RIGHT, y: BOTTOM + 16, "text-anchor": "end" }, reviewed),
  ];
}

export function showHarm(harm) {
  $("harm").hidden = !harm;
  $("left").textContent = harm?.brief ?? "";
  if (!harm) return;
  $("plot").ariaLabel = `Harm found against memes reviewed: ${harm.found} in ${harm.reviewed}`;
  redraw($("plot"), harm.curve, () => drawPlot(harm));
  redraw($("remaining"), harm.lines, () => paragraphs(harm.lines));
}
