// A correction or a note belongs to the meme that it was typed on, and stays in the browser until it is saved.
import { $, complain, say } from "./dom.js";
import { ask, inTurn, page, randomId } from "./server.js";

const PAUSE_MS = 700;
const typedHere = new Map();
let timer;
let noteTimer;

const prefix = () => `draft ${page.state.store} `;
const draftOf = (id) => typedHere.get(id);

function store(id, draft) {
  if (draft) {
    typedHere.set(id, draft);
    localStorage.setItem(prefix() + id, JSON.stringify(draft));
  } else {
    typedHere.delete(id);
    localStorage.removeItem(prefix() + id);
  }
}

// Those that an earlier visit could not save.
export function recoverDrafts() {
  for (const [key, value] of Object.entries(localStorage)) {
    if (key.startsWith(prefix())) typedHere.set(key.slice(prefix().length), JSON.parse(value));
  }
}

export function showText(meme, fresh) {
  const draft = draftOf(meme.case);
  if (fresh) $("text").blur();
  if (fresh || (!draft && document.activeElement !== $("text"))) {
    $("text").value = draft?.text ?? meme.text;
    $("text").seen = meme.correction;
  }
  $("conflict").hidden = !draft?.conflict;
}

async function save(id) {
  const draft = draftOf(id);
  if (!draft) return;
  if (draft.conflict) throw new Error(draft.conflict);
  try {
    const state = await ask("text", { of: id, text: draft.text, seen: draft.seen, action: draft.action ?? randomId() });
    const [saved, latest] = [draft.text.trim(), draftOf(id)];
    store(id, latest && latest.text !== draft.text ? { ...latest, seen: saved } : null);
    if (id === page.state.meme?.case) $("text").seen = saved;
    page.show(state);
    say("Text saved.");
  } catch (error) {
    if (error.status === 410) store(id, null);
    if (error.status === 409) store(id, { ...draftOf(id), conflict: error.message });
    throw error;
  }
}

// To be called in turn, before the meme is left.
export const saveCurrentText = () => save(page.state.meme?.case);

export function saveDrafts() {
  for (const [id, draft] of typedHere) {
    if (draft.conflict) continue;
    inTurn(() => save(id)).catch((error) => {
      // A meme that is not here yet may still be read, or come with another folder.
      if (error.status !== 404) complain(error);
      if (page.state.meme) showText(page.state.meme, false);
    });
  }
}

// A reload may come before the server has the note.
export function showNote(meme) {
  const [id, typed] = JSON.parse(sessionStorage.getItem("note")) ?? [];
  $("note").value = id === meme.case ? typed : meme.note;
  $("note").blur();
}

// For a decision or a skip, which carries the note itself.
export function takeNote() {
  clearTimeout(noteTimer);
  return $("note").value.toWellFormed();
}

$("note").oninput = () => {
  const [of, note] = [page.state.meme.case, takeNote()];
  sessionStorage.setItem("note", JSON.stringify([of, note]));
  noteTimer = setTimeout(() => inTurn(() => ask("note", { of, note })).catch(complain), PAUSE_MS);
};
$("text").oninput = ({ target }) => {
  const id = page.state.meme.case;
  store(id, { seen: target.seen, ...draftOf(id), text: target.value.toWellFormed(), action: randomId() });
  clearTimeout(timer);
  timer = setTimeout(saveDrafts, PAUSE_MS);
};
$("text").onblur = saveDrafts;
$("keep-mine").onclick = async () => {
  const id = page.state.meme.case;
  const now = await inTurn(() => ask("state", {}));
  store(id, { text: $("text").value, seen: now.meme?.correction ?? null, action: randomId() });
  saveDrafts();
};
$("keep-theirs").onclick = async () => {
  store(page.state.meme.case, null);
  page.show(await inTurn(() => ask("state", {})));
  say("");
};
