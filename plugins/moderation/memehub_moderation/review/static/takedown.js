// The posts that break a rule, by author, to be ticked off as they are dealt with.
import { address, badge, caption, thumbnail, when } from "./cards.js";
import { $, arrange, complain, count, drawPages, make, onRow, redraw, say } from "./dom.js";
import { openView, views } from "./routes.js";
import { act, ask } from "./server.js";

const list = $("take-down");
let offset = 0;
let latest = 0;
let saving = 0;

async function tick(posts, done) {
  saving += 1;
  const said = `${done ? "Ticked" : "Unticked"} ${count(posts.length, "post")}.`;
  await act(async () => ({ ...(await ask("done", { posts: posts.map((one) => one.post), done })), said }));
  saving -= 1;
  load();
}

// The clipboard's newer interface is missing on a page that came over plain HTTP, as to a phone.
function copy(message) {
  getSelection().selectAllChildren(message);
  if (document.execCommand("copy")) say("Copied the message.");
  else say("The message is selected. Copy it with your browser.", true);
}

function drawPost(one) {
  const onclick = onRow(list, ({ target }) => void tick([one], target.checked));
  const message = make("p", { className: "message", dir: "auto" }, one.message);
  const rules = one.rules.map((rule) => badge(rule, "harmful"));
  return [
    make("input", { type: "checkbox", ariaLabel: `Dealt with ${one.name}`, onclick }),
    thumbnail(one),
    make(
      "div",
      {},
      make("div", { className: "post" }, ...rules, one.time && make("small", {}, when(one.time)), address(one.url)),
      !one.url && make("small", {}, one.path || one.name, one.post_id && ` (post ${one.post_id})`),
      caption(one),
      make(
        "div",
        { className: "tools small" },
        message,
        make("button", { onclick: () => copy(message) }, "Copy message"),
        make("button", { className: "link", onclick: () => openView("history", { post: one.post }) }, "Change…"),
      ),
    ),
  ];
}

function drawAuthor(section, { author, count: size, posts }) {
  const [heading, rows] = section.children;
  const left = posts.filter((one) => !one.done);
  redraw(heading, [size, left], () => [
    make("h3", {}, make("bdi", {}, author || "Author not known")),
    make("span", { className: "faint grow" }, count(size, "post")),
    posts.length > 1 && make("button", { disabled: !left.length, onclick: onRow(list, () => tick(left, true)) }, "Tick all"),
  ]);
  arrange(rows, posts.map((one) => one.post), () => make("li")).forEach((row, place) => {
    const { done, ...one } = posts[place];
    redraw(row, one, () => drawPost(one));
    row.firstChild.checked = done;
  });
  if (rows.movedAt > (list.movedAt ?? 0)) list.movedAt = rows.movedAt;
}

function title({ total, left }) {
  if (!left) return total ? "Every post is dealt with" : "No post to take down yet";
  return `${count(left, "post")} to take down${total > left ? `, ${total - left} dealt with` : ""}`;
}

async function load() {
  const request = ++latest;
  const found = await ask(`take-down?${new URLSearchParams({ offset, hide_done: $("hide-done").checked })}`).catch(complain);
  // While a tick is being saved, the answer may be from before it.
  if (!found || request !== latest || saving) return;
  if (offset && !found.authors.length) return turn(0);
  $("take-down-title").textContent = title(found);
  $("scope").textContent = found.scope.length ? `Only posts in ${found.scope.join(", ")} are listed.` : "";
  const create = () => make("section", { className: "card" }, make("div", { className: "tools small" }), make("ul", { className: "rows" }));
  arrange(list, found.authors.map((group) => group.author), create).forEach((section, place) => drawAuthor(section, found.authors[place]));
  drawPages($("take-down-pages"), offset, { page: found.page, total: $("hide-done").checked ? found.left : found.total }, turn);
}

function turn(to) {
  offset = to;
  scrollTo(0, 0);
  load();
}

views["take-down"] = { open: () => turn(0), follow: load };
$("hide-done").onchange = () => turn(0);
