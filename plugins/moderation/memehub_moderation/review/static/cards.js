// The parts of a meme that are shown wherever it is: picture, words, posts and decisions.
import { make } from "./dom.js";
import { chosenIn } from "./labels.js";
import { enlarge, openView } from "./routes.js";

export function thumbnail(meme, enlarges = true) {
  const className = "thumbnail";
  if (!meme.pictured) return make("span", { className }, meme.blocked ? "Erased, still blocked" : "No copy kept");
  const picture = make("img", { loading: "lazy", alt: "", src: `api/picture/${meme.case}?size=small` });
  if (!enlarges) return make("span", { className }, picture);
  return make("button", { className, ariaLabel: "Enlarge the picture", onclick: () => enlarge(meme) }, picture);
}

export const lettering = (meme) => meme.text && make("span", { className: "words", dir: "auto" }, meme.text);

export function caption(meme) {
  return meme.caption && make("span", { className: "words caption" }, make("span", { className: "faint" }, "Posted with: "), make("bdi", {}, meme.caption));
}

export const badge = (words, kind = "") => make("span", { className: `badge ${kind}` }, words);
export const badges = (labels) => chosenIn(labels).map((chosen) => badge(chosen.name, chosen.kind));

export function tile(meme, box) {
  return make("li", {}, make("label", {}, thumbnail(meme, false), box, ` ${meme.id} `, ...badges(meme.labels), lettering(meme), caption(meme)));
}

export function when(time) {
  const date = new Date(time);
  return isNaN(date) ? time : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

// Only a web address becomes a link, since `javascript:` would run.
export function address(url, words = url) {
  if (!/^https?:\/\//i.test(url)) return url && make("small", {}, url);
  return make("a", { href: url, title: url, target: "_blank", rel: "noopener noreferrer" }, words);
}

export function post({ author, offences, time, url, post_id }) {
  if (!author && !time && !url && !post_id) return null;
  const onclick = () => openView("history", { author });
  return make(
    "div",
    { className: "post" },
    author && make("button", { className: "link author", title: "Show their decided posts", onclick }, make("bdi", {}, author)),
    author && (offences ? badge(`${offences} of their posts broke a rule`, "caution") : make("small", {}, "no rule broken so far")),
    time && make("small", {}, when(time)),
    address(url, URL.canParse(url) ? new URL(url).host : url),
    post_id && !url && make("small", {}, "Post ", make("bdi", {}, post_id)),
  );
}

// One key may label several tasks, and is then shown as one decision.
export function decisions(entries) {
  const acts = [];
  for (const { task, label, ...rest } of entries) {
    const [last, key] = [acts.at(-1), JSON.stringify(rest)];
    if (last?.key === key && !(task in last.labels)) last.labels[task] = label;
    else acts.push({ ...rest, key, labels: { [task]: label } });
  }
  return acts.map(({ labels, reviewer, time, undone, note, only_post }) => {
    const names = chosenIn(labels).map((chosen) => chosen.name).join(", ") || Object.entries(labels).map((pair) => pair.join(": ")).join(", ");
    const line = `${names}${only_post ? " (one post only)" : ""}, by ${reviewer || "someone unnamed"}, ${when(`${time.replace(" ", "T")}Z`)}`;
    const noted = note && make("span", { className: "words" }, "Note: ", make("bdi", {}, note));
    return make("small", { className: "decision" }, line, undone && " (undone)", noted);
  });
}
