// Where the review stands: progress, what stopping now would leave, the model and warnings.
import { $, count, make, redraw, showLines } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [40, 310, 22, 112];

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function drawPlot(curve) {
  const [reviewed, found] = curve.at(-1);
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

function showHarm({ harm, undecided, unread }) {
  const { low, estimate, high } = harm?.remaining ?? {};
  const anyLeft = high > 0 && undecided + unread > 0;
  $("harm").hidden = !harm;
  $("left").textContent = anyLeft ? `${low} to ${high} harmful left` : "";
  if (!harm) return;
  const [reviewed, found] = harm.curve.at(-1);
  $("plot").ariaLabel = `You have found ${found} in ${count(reviewed, "meme")}.`;
  redraw($("plot"), harm.curve, () => drawPlot(harm.curve));
  const range = `Probably ${low} to ${high} harmful memes are left among those that wait here, with 95% confidence. The best guess is ${estimate}.`;
  showLines("remaining", [anyLeft && range, $("plot").ariaLabel].filter(Boolean));
}

let earlier; // a count of unread memes and its time, from which the pace is taken

function timeLeft(unread) {
  if (!earlier || !unread || unread > earlier.unread) earlier = { unread, at: Date.now() };
  const read = earlier.unread - unread;
  const minutes = Math.round(((Date.now() - earlier.at) / 60000) * (unread / read));
  return read >= 32 && minutes ? `, about ${minutes} min` : "";
}

function showProgress({ decided, undecided, unread, training }) {
  Object.assign($("bar"), { max: decided + undecided + unread || 1, value: decided });
  const reading = `${unread} to read${timeLeft(unread)}`;
  const parts = [`${decided} of ${decided + undecided} decided`, unread && reading, training && "training"];
  $("progress").textContent = parts.filter(Boolean).join("; ");
}

function showIf(id, number, words) {
  Object.assign($(id), { hidden: !number, textContent: words });
}

function whyEmpty({ unread, busy, undecided }) {
  if (unread) return "Reading memes…";
  if (busy && undecided) return "Comparing look-alikes with your decisions…";
  return undecided ? "The rest are open in other tabs." : "Nothing is left to decide. New memes will appear here.";
}

export function showStanding(state) {
  const { model, warnings, take_down } = state;
  showProgress(state);
  showHarm(state);
  showIf("to-take-down", take_down, take_down);
  showIf("next-step", take_down, `See the ${count(take_down, "post")} to take down`);
  showIf("open-unjudged", state.unjudged, `Not judged: ${state.unjudged}`);
  showIf("open-skipped", state.skipped, `Skipped: ${state.skipped}`);
  $("open-overview").hidden = !state.served;
  $("why-empty").textContent = whyEmpty(state);
  $("stopping").textContent = state.stopping;
  $("automation").textContent = [state.trained ? "A model is saved." : "No model yet.", state.automation].join(" ");
  showLines("model", [...model, ...state.needs]);
  showLines("alerts", state.alerts);
  $("about-warnings").hidden = !warnings.length;
  $("warning-count").textContent = count(warnings.length, "warning");
  redraw($("warnings"), warnings, () => warnings.map((line) => make("li", {}, line)));
}
