// Requests, one at a time, so that a correction is stored before the decision that follows it.
import { complain, say } from "./dom.js";

const SLOW_MS = 1500;
// `grid` holds the cases on show there, which no other tab may be given.
export const page = { state: null, busy: 0, grid: [], show: () => {} };
let pending = Promise.resolve();
// The last action, if no answer came. It may have been saved all the same.
let unanswered = null;

export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// The id is in storage only while the page is away: a reload keeps it, a duplicated tab does not.
const tab = sessionStorage.getItem("tab") ?? randomId();
const beforeReload = sessionStorage.getItem("case") || null;
addEventListener("pageshow", () => ["tab", "case"].forEach((key) => sessionStorage.removeItem(key)));
addEventListener("pagehide", () => {
  sessionStorage.setItem("tab", tab);
  sessionStorage.setItem("case", page.state?.meme?.case ?? "");
  fetch("api/leave", { ...posting({}), keepalive: true });
});

function posting(body) {
  const shown = page.state ? page.state.meme?.case : beforeReload;
  const visit = { tab, reviewer: localStorage.getItem("reviewer") ?? "", case: shown, grid: page.grid, visible: !document.hidden };
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...visit, ...body }) };
}

export async function ask(path, body, signal) {
  const lost = () => {
    throw new Error("The server does not answer. Try that again once it does.");
  };
  const response = await fetch(`api/${path}`, body && { ...posting(body), signal }).catch(lost);
  if (response.status === 204) return null;
  if (response.ok) return response.json().catch(lost);
  if (response.status === 401) throw new Error("You are signed out, so nothing is being saved. Reload the page.");
  const answer = await response.json().catch(() => null);
  throw Object.assign(new Error(answer?.error?.message ?? "The server failed."), { status: response.status });
}

// Trying the same thing again sends the same id, so that the server does it only once.
// `what` tells actions apart, and leaves out whatever the first try may have changed.
export async function perform(path, body, what = []) {
  const key = JSON.stringify([path, what]);
  if (unanswered?.key !== key) unanswered = { key, action: randomId() };
  try {
    const state = await ask(path, { ...body, action: unanswered.action });
    unanswered = null;
    return state;
  } catch (error) {
    if (error.status < 500) unanswered = null;
    throw error;
  }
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
      say(state.said ?? "", state.heed);
    });
    return true;
  } catch (error) {
    complain(error);
    if ([409, 410].includes(error.status)) await refresh().catch(() => {});
    return false;
  } finally {
    clearTimeout(slow);
    page.busy -= 1;
  }
}
