// What the service did, week by week, and whether the spot checks show that its limits hold.
import { badge } from "./cards.js";
import { $, complain, make, redraw } from "./dom.js";
import { views } from "./routes.js";
import { ask, page } from "./server.js";

const format = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;
const KINDS = { holds: "harmless", broken: "harmful" };

function share({ count, total, value, low, high }, limit) {
  const beside = limit && make("span", { className: "faint" }, ` (limit ${format(limit.limit)})`);
  if (value === null) return ["not known yet", beside];
  return [format(value), beside, make("small", {}, `${format(low)} to ${format(high)}; ${count} of ${total}`)];
}

function drawLimit(limit) {
  const name = page.state.tasks.length > 1 ? `${limit.task}: ${limit.name}` : limit.name;
  const [figure, ...rest] = share(limit.share, limit);
  const parts = [make("span", { className: "figure" }, figure), ...rest];
  return make("li", { className: "card" }, make("div", {}, name), make("p", {}, ...parts), badge(limit.status, KINDS[limit.status]));
}

function drawWeek(week, limits) {
  const limited = (figure) => share(week[figure], limits.find((limit) => limit.task === week.task && limit.figure === figure));
  const cells = [
    [week.memes.toLocaleString("en"), week.reposts > 0 && make("small", {}, `${week.reposts} were reposts`)],
    ...["alone", "missed", "accused"].map(limited),
    [...limited("overturned"), week.appealed > 0 && make("small", {}, `and ${week.appealed} on appeal`)],
    [String(week.checked), week.waiting > 0 && make("small", {}, `${week.waiting} more wait`)],
  ];
  const heading = make("th", { scope: "row" }, week.week, page.state.tasks.length > 1 && make("small", {}, week.task));
  return make("tr", {}, heading, ...cells.map((parts) => make("td", {}, ...parts)));
}

export async function showOverview() {
  const overview = await ask("overview").catch(complain);
  if (!overview) return;
  const { weeks, limits } = overview;
  $("no-weeks").hidden = weeks.length > 0;
  redraw($("limits"), limits, () => limits.map(drawLimit));
  redraw($("weeks"), overview, () => weeks.map((week) => drawWeek(week, limits)));
}

views.overview = { open: showOverview };
