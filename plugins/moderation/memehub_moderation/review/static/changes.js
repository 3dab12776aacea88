// Changing or erasing a meme that may be one copy of many.
import { choose, count, say } from "./dom.js";
import { act, ask } from "./server.js";

async function copiesOf(meme, task) {
  try {
    return await ask("copies", { of: meme.digest, task });
  } catch (error) {
    say(error.message, true);
  }
}

export async function relabel(meme, task, label) {
  const seen = { [meme.digest]: meme.labels[task] ?? null };
  const copies = await copiesOf(meme, task);
  if (copies === undefined) return;
  let scope = "one";
  if (copies) {
    const question = `${meme.id} shares its label with ${count(copies, "other meme")}: reposts, or memes labelled together. Change to “${label}”:`;
    scope = await choose(question, { "Only this one": "one", [`All ${copies + 1}`]: "all" });
  }
  if (scope) await act(() => ask("relabel", { task, label, seen, scope }));
}

export async function erase(meme) {
  const copies = await copiesOf(meme, null);
  if (copies === undefined) return;
  const question = `Erase ${meme.id}, with its picture, its words and its decisions? This cannot be undone.`;
  const answers = copies ? { "Erase only this one": "one", [`Erase all ${copies + 1} copies`]: "all" } : { Erase: "one" };
  const scope = await choose(question, answers);
  if (scope) await act(() => ask("erase", { of: meme.digest, scope }));
}
