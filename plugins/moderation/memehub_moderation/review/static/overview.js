// What the service did, week by week, and what the spot checks say of it.
import { $, make, redraw, say } from "./dom.js";
import { onOpen, toggleView } from "./routes.js";
import { ask, page } from "./server.js";

const format = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;

function share({ count, total, value, low, high }) {
  if (value === null) return ["not known yet"];
  return [format(value), make("small", {}, `${format(low)} to ${format(high)}`), make("small", {}, `${count} of ${total}`)];
}

function drawWeek(week) {
  const cells = [
    [week.memes.toLocaleString("en"), week.reposts > 0 && make("small", {}, `${week.reposts} were reposts`)],
    ...[week.alone, week.missed, week.accused].map(share),
    [...share(week.overturned), week.appealed > 0 && make("small", {}, `and ${week.appealed} on appeal`)],
    [week.checked, week.waiting > 0 && make("small", {}, `${week.waiting} more wait`)],
  ];
  const heading = make("th", { scope: "row" }, week.week, page.state.tasks.length > 1 && make("small", {}, week.task));
  return make("tr", {}, heading, ...cells.map((parts) => make("td", {}, ...parts)));
}

export async function followOverview() {
  try {
    const weeks = await ask("overview");
    $("no-weeks").hidden = weeks.length > 0;
    redraw($("weeks"), weeks, () => weeks.map(drawWeek));
  } catch (error) {
    say(error.message, true);
  }
}

onOpen.overview = followOverview;
$("open-overview").onclick = () => toggleView("overview");
