// Past decisions, a post to a row: search them, change them, or erase a meme.
import { badge, caption, decisions, lettering, post, thumbnail } from "./cards.js";
import { erase, relabel } from "./changes.js";
import { $, arrange, complain, drawPages, make, onRow, redraw } from "./dom.js";
import { choiceGroups, isChosen } from "./labels.js";
import { views } from "./routes.js";
import { ask, page } from "./server.js";

const [form, list] = [$("search").elements, $("history")];
let onlyPost = "";
let offset = 0;
let latest = 0;

function drawRow(row) {
  const button = (chosen) => {
    const ariaPressed = isChosen(chosen, row.labels);
    // A post's own label can still be given to its whole case.
    const settled = ariaPressed && isChosen(chosen, row.case_labels);
    return make("button", { className: chosen.kind, ariaPressed, onclick: onRow(list, () => settled || relabel(row, chosen)) }, chosen.name);
  };
  const groups = choiceGroups().map(({ title, choices }) => make("div", { className: "tools small" }, title && `${title}:`, ...choices.map(button)));
  const eraser = make("button", { className: "link", onclick: onRow(list, async () => (await erase(row)) && load(true)) }, "Erase…");
  groups.at(-1).append(eraser);
  const name = make("small", {}, row.repost && badge("repost"), " “", make("bdi", { title: row.post?.path ?? "" }, row.post?.name || row.id), "” ", row.about);
  return [thumbnail(row), make("div", {}, row.post && post(row.post), lettering(row), caption(row), ...groups, name, ...decisions(row.entries))];
}

// New rows would put another meme under the pointer, so there they wait to be asked for.
function drawRows(rows, asked) {
  const found = new Map(rows.map((row) => [row.key, row]));
  const shown = [...list.children].map((node) => node.key);
  const [holds, hasNew] = [!asked && list.matches(":hover"), rows.some((row) => !shown.includes(row.key))];
  const last = shown.findLastIndex((key) => found.has(key)); // new rows push those after it to the next page
  const keys = holds ? shown.filter((key, place) => found.has(key) || (hasNew && place > last)) : [...found.keys()];
  for (const node of arrange(list, keys, () => make("li"))) {
    if (found.has(node.key)) redraw(node, found.get(node.key), () => drawRow(found.get(node.key)));
  }
  if (asked) list.movedAt = -Infinity;
  $("show-new").hidden = !(holds && hasNew);
}

function offer(select, options, chosen = select.value) {
  redraw(select, options, () => options.map(([value, name = value]) => make("option", { value }, name)));
  select.value = chosen;
}

// One who is asked for may have no decided post yet.
function offerAuthors(authors, chosen) {
  offer(form.author, [["", "Any author"], ...[...new Set([...authors, chosen])].filter(Boolean).map((name) => [name])], chosen);
}

function offerFilters({ authors, folders, reviewers }) {
  const { tasks } = page.state;
  const labels = tasks.flatMap(({ name, labels }) => labels.map((x) => [JSON.stringify([name, x]), tasks.length > 1 ? `${name}: ${x}` : x]));
  offer(form.label, [["", "Any label"], ...labels]);
  offerAuthors(authors, form.author.value);
  offer(form.folder, [["", "Any folder"], ...folders.map((folder) => [folder, folder.split(/[\\/]/).slice(-2).join("/")])]);
  offer(form.reviewer, [["", "Any moderator"], ...reviewers.map((name) => [name])]);
}

async function load(asked) {
  const [task, label] = JSON.parse(form.label.value || '["", ""]');
  const typed = ["text", "author", "folder", "reviewer"].map((name) => [name, form[name].value]);
  const search = [...typed, ...Object.entries({ task, label, post: onlyPost, reposts: form.reposts.checked, offset })];
  const request = ++latest;
  const found = await ask(`history?${new URLSearchParams(search.filter(([, value]) => value))}`).catch(complain);
  if (!found || request !== latest) return;
  const { memes, total } = found;
  if (offset && !memes.length) return turn(0);
  offerFilters(found);
  drawRows(memes, asked);
  drawPages($("history-pages"), offset, found, turn);
  $("found").textContent = memes.length ? `${offset + 1} to ${offset + memes.length} of ${total}` : "Nothing found.";
  $("every-post").hidden = !onlyPost;
}

function turn(to) {
  offset = to;
  scrollTo(0, 0);
  load(true);
}

// `wanted` may name an author or a post.
function open(wanted = {}) {
  $("search").reset();
  offerAuthors([], wanted.author ?? "");
  onlyPost = wanted.post ?? "";
  list.replaceChildren();
  $("found").textContent = "";
  turn(0);
}

views.history = { open, follow: () => load(false) };
for (const field of form) field[field === form.text ? "oninput" : "onchange"] = () => turn(0);
$("search").onsubmit = (event) => event.preventDefault();
$("every-post").onclick = () => open();
$("show-new").onclick = () => turn(offset);
