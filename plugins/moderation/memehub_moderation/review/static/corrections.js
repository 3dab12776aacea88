// A correction belongs to the meme that it was typed on, and stays in the browser until it is saved.
import { $, say } from "./dom.js";
import { ask, inTurn, page } from "./server.js";

const PAUSE_MS = 700;
const typedHere = new Map();
let timer;

const prefix = () => `draft ${page.state.store} `;
const draftOf = (digest) => typedHere.get(digest);

function store(digest, draft) {
  if (draft) {
    typedHere.set(digest, draft);
    localStorage.setItem(prefix() + digest, JSON.stringify(draft));
  } else {
    typedHere.delete(digest);
    localStorage.removeItem(prefix() + digest);
  }
}

// Those that an earlier visit could not save.
export function recoverDrafts() {
  for (const [key, value] of Object.entries(localStorage)) {
    if (key.startsWith(prefix())) typedHere.set(key.slice(prefix().length), JSON.parse(value));
  }
}

export function showText(meme, fresh) {
  const draft = draftOf(meme.digest);
  if (fresh) $("text").blur();
  if (fresh || (!draft && document.activeElement !== $("text"))) {
    $("text").value = draft?.text ?? meme.text;
    $("text").seen = meme.correction;
  }
  $("conflict").hidden = !draft?.conflict;
}

async function save(digest) {
  const draft = draftOf(digest);
  if (!draft) return;
  if (draft.conflict) throw new Error(draft.conflict);
  try {
    const state = await ask("text", { of: digest, text: draft.text, seen: draft.seen });
    const [saved, latest] = [draft.text.trim(), draftOf(digest)];
    store(digest, latest && latest.text !== draft.text ? { ...latest, seen: saved } : null);
    if (digest === page.state.meme?.digest) $("text").seen = saved;
    page.show(state);
    say("Text saved.");
  } catch (error) {
    if (error.status === 410) store(digest, null);
    if (error.status === 409) store(digest, { ...draftOf(digest), conflict: error.message });
    throw error;
  }
}

// To be called in turn, before the meme is left.
export const saveCurrentText = () => save(page.state.meme?.digest);

export function saveDrafts() {
  for (const [digest, draft] of typedHere) {
    if (draft.conflict) continue;
    inTurn(() => save(digest)).catch((error) => {
      // A meme that is not here yet may still be read, or come with another folder.
      if (error.status !== 404) say(error.message, true);
      if (page.state.meme) showText(page.state.meme, false);
    });
  }
}

$("text").oninput = ({ target }) => {
  const digest = page.state.meme.digest;
  store(digest, { seen: target.seen, ...draftOf(digest), text: target.value.toWellFormed() });
  clearTimeout(timer);
  timer = setTimeout(saveDrafts, PAUSE_MS);
};
$("text").onblur = saveDrafts;
$("keep-mine").onclick = async () => {
  const { digest } = page.state.meme;
  const now = await inTurn(() => ask("state", {}));
  store(digest, { text: $("text").value, seen: now.meme?.correction ?? null });
  saveDrafts();
};
$("keep-theirs").onclick = async () => {
  store(page.state.meme.digest, null);
  page.show(await inTurn(() => ask("state", {})));
  say("");
};
