// The parts of a meme that are shown wherever it is: picture, words, posts and decisions.
import { make } from "./dom.js";

export function thumbnail(meme) {
  if (!meme.pictured) return make("span", { className: "thumbnail" }, "No copy kept");
  const picture = make("img", { loading: "lazy", alt: "", src: `api/picture/${meme.digest}?size=small` });
  return make("span", { className: "thumbnail" }, picture);
}

export const lettering = (meme) => meme.text && make("span", { className: "words", dir: "auto" }, meme.text);

export function caption(meme) {
  return meme.caption && make("span", { className: "words caption" }, make("b", {}, "Posted with: "), make("bdi", {}, meme.caption));
}

function address(url) {
  if (!/^https?:\/\//i.test(url)) return url;
  return make("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url);
}

export function posts(meme) {
  return meme.posts.map(({ post_id, url }) => make("small", {}, "Post ", make("bdi", {}, post_id), " ", address(url)));
}

export function decision({ task, label, reviewer, time, undone, note }) {
  const when = new Date(`${time.replace(" ", "T")}Z`).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const line = `${task}: ${label}, by ${reviewer || "someone unnamed"}, ${when}${undone ? " (undone)" : ""}`;
  return make("small", { className: "decision" }, line, note && make("span", { className: "words" }, "Note: ", make("bdi", {}, note)));
}
