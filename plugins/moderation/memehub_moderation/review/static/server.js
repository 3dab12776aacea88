// Requests, one at a time, so that a correction is stored before the decision that follows it.
import { $, say } from "./dom.js";

const SLOW_MS = 1500;
// `grid` holds the digests on show there, which no other tab may be given.
export const page = { state: null, busy: 0, grid: [], show: () => {} };
let pending = Promise.resolve();

// The id is in storage only while the page is away: a reload keeps it, a duplicated tab does not.
const tab = sessionStorage.getItem("tab") ?? crypto.getRandomValues(new Uint32Array(3)).join("-");
const beforeReload = sessionStorage.getItem("digest") || undefined;
addEventListener("pageshow", () => ["tab", "digest"].forEach((key) => sessionStorage.removeItem(key)));
addEventListener("pagehide", () => {
  sessionStorage.setItem("tab", tab);
  sessionStorage.setItem("digest", page.state?.meme?.digest ?? "");
  fetch("api/leave", { ...posting({}), keepalive: true });
});

function posting(body) {
  const digest = page.state ? page.state.meme?.digest : beforeReload;
  const visit = { tab, reviewer: $("reviewer").value.toWellFormed(), digest, grid: page.grid, visible: !document.hidden };
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...visit, ...body }) };
}

export async function ask(path, body, signal) {
  const response = await fetch(`api/${path}`, body && { ...posting(body), signal }).catch(() => {
    throw new Error("The server does not answer, so nothing is being saved.");
  });
  const answer = await response.json().catch(() => ({ error: { message: "The server failed." } }));
  if (response.status === 401) throw new Error("You are signed out, so nothing is being saved. Reload the page.");
  if (!response.ok) throw Object.assign(new Error(answer.error.message), { status: response.status });
  return answer;
}

export function inTurn(work) {
  const result = pending.then(work);
  pending = result.catch(() => {});
  return result;
}

export const refresh = () => inTurn(async () => page.show(await ask("state", { reloaded: !page.state })));

// Runs `work`, which gives the new state and what to say. Resolves to whether it succeeded.
export async function act(work) {
  page.busy += 1;
  const slow = setTimeout(() => say("Still saving. The server or its disk is slow…", true), SLOW_MS);
  try {
    await inTurn(async () => {
      const state = await work();
      page.show(state);
      if (state.said) say(state.said, state.heed);
    });
    return true;
  } catch (error) {
    say(error.message, true);
    if (error.status === 409) await refresh().catch(() => {});
    return false;
  } finally {
    clearTimeout(slow);
    page.busy -= 1;
  }
}
