// Changing or erasing a post that may be one of many.
import { address, tile } from "./cards.js";
import { choose, complain, count, make } from "./dom.js";
import { allChoices, breaksARule, request } from "./labels.js";
import { act, ask, perform } from "./server.js";

// `row` is one of the history's.
export async function relabel(row, chosen) {
  let scope = row.own ? "post" : "case";
  if (row.post && row.post_count > 1) {
    const posts = count(row.post_count, "post");
    const about = make("p", {}, `${posts} show this meme. If you change only this one, the meme comes up for review once more.`);
    scope = await choose(`Change to “${chosen.name}”?`, { "Only this post": "post", [`All ${posts}`]: "case" }, about);
  }
  if (!scope) return;
  const [post, seen] = scope === "post" ? [row.post.post, row.labels] : [null, row.case_labels];
  await act(() => perform("relabel", { of: row.case, post, seen, ...request(chosen, seen) }, [row.case, post, chosen]));
}

// Resolves to whether anything was erased. Only a row of the history has a `post`.
export async function erase(meme) {
  const copies = await ask("copies", { of: meme.case }).catch(complain);
  if (!copies) return false;
  const boxes = copies.map((copy) => make("input", { type: "checkbox", checked: copy.sure }));
  const rules = allChoices().filter((chosen) => chosen.kind === "harmful");
  const needsRule = rules.length > 0 && !breaksARule(meme.case_labels ?? meme.labels);
  const rule = make("select", {}, ...rules.map((chosen) => make("option", {}, chosen.name)));
  const answers = { [meme.post_count > 1 ? "Erase all" : "Erase"]: "erase" };
  if (rules.length) answers["Erase, but keep blocking"] = "block";
  if (meme.post && meme.post_count > 1) answers["Erase only this post"] = "post";
  const posts = meme.post_count > 1 ? `all ${meme.post_count} posts of it` : "its post";
  const answer = await choose(
    `Erase “${meme.id}” from memehub?`,
    answers,
    make("p", {}, `Its picture, its words, its decisions and ${posts} go for good, from the take-down list too.`),
    copies.length > 0 && make("p", {}, "These show the same picture, or may. Those that are ticked go with it:"),
    make("ul", { className: "tiles" }, ...copies.map((copy, place) => tile(copy, boxes[place]))),
    rules.length > 0 && make("p", { className: "faint" }, "To keep blocking it, memehub keeps the rule and a fingerprint of the picture, and nothing readable."),
    needsRule && make("label", {}, "Rule to block it under: ", rule),
  );
  if (!answer) return false;
  const also = copies.filter((_, place) => boxes[place].checked).map((copy) => copy.case);
  const labelled = answer === "block" && needsRule && request(rules[rule.selectedIndex]);
  const body = { of: meme.case, ...(answer === "post" ? { post: meme.post.post } : { also, block: answer === "block", ...labelled }) };
  return act(async () => {
    const state = await perform("erase", body, [meme.case, answer, body.post]);
    // What is left for her to do is written nowhere else, so the next key must not wipe it.
    const links = (state.links ?? []).map((url) => make("li", {}, address(url)));
    const note = links.length > 0 && make("p", {}, "memehub no longer has these links. Note any that you must take down:");
    if (state.heed) choose("Erased", {}, make("p", {}, state.said), note, make("ul", { className: "words" }, ...links));
    return state;
  });
}
