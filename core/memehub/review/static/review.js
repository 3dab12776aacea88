// Meme text reaches the page only through `append`, `textContent` and `value`, so it stays text.
const $ = (id) => document.getElementById(id);
const LABEL_KEYS = "1234567890abcdfghijklmnopqvwxyz";
const percent = (share) => `${Math.round(100 * share)}%`;
let state;
let pending = Promise.resolve();
let busy = 0;

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function say(message, warning = false) {
  $("status").textContent = message;
  $("status").className = warning ? "warning" : "";
}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The server does not answer, so that was not saved.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

// In turn, so that a correction is stored before the decision that follows it.
function act(path, body, done, blocking = true) {
  busy += blocking;
  pending = pending
    .then(() => ask(path, body))
    .then((answer) => (show(answer), say(done)))
    .catch((error) => say(error.message, true))
    .finally(() => (busy -= blocking));
}

// A key pressed while the next meme loads would decide a meme that nobody has seen.
function onMeme(path, body, done) {
  if (state?.meme && !busy) act(path, { digest: state.meme.digest, ...body }, done);
}

function reveal(shown) {
  $("meme").classList.toggle("revealed", shown);
  $("reveal").ariaPressed = shown;
}

function showTask(task, keys) {
  const decision = state.meme.tasks[task.name];
  const choices = task.labels.map((label) => {
    const key = keys.shift() ?? "";
    const suggested = label === decision.label;
    return make(
      "button",
      {
        className: suggested ? "choice suggested" : "choice",
        id: key && `key-${key}`,
        title: task.about[label]?.join("; ") ?? "",
        ariaPressed: state.meme.labels[task.name] === label,
        onclick: () => onMeme("decide", { task: task.name, label }, `Saved: ${label}`),
      },
      key && make("kbd", {}, key.toUpperCase()),
      make("span", {}, label),
      make("span", {}, (suggested ? "suggested, " : "") + percent(decision.probabilities[label])),
    );
  });
  const votes = Object.entries(decision.experts).map(([expert, chances]) => {
    const [label, chance] = Object.entries(chances).sort((a, b) => b[1] - a[1])[0];
    return make("small", {}, `${expert} votes ${label}, ${percent(chance)}`);
  });
  const doubts = make("small", { className: "warning" }, decision.review_reasons.join("; "));
  return make("div", {}, make("h2", {}, task.name), ...choices, doubts, ...votes);
}

function showMeme(meme, fresh) {
  if (fresh) {
    reveal(false);
    $("picture").removeAttribute("src"); // or the last picture would stay while this one loads
    $("picture").src = `api/picture/${meme.digest}`;
  }
  if (fresh || document.activeElement !== $("text")) $("text").value = meme.text;
  $("name").textContent = meme.id;
  $("unread").textContent = meme.unread ? `Some text was not read: ${meme.unread}` : "";
  const keys = [...LABEL_KEYS];
  const focused = document.activeElement.id;
  $("tasks").replaceChildren(...state.tasks.map((task) => showTask(task, keys)));
  $(focused)?.focus();
  const similar = meme.similar.map((other) => {
    const labels = make("b", {}, Object.values(other.labels).join(", "));
    const words = make("div", {}, labels, make("small", {}, other.text.slice(0, 110)));
    return make("li", {}, make("img", { src: `api/picture/${other.digest}`, alt: "" }), words);
  });
  $("similar").replaceChildren(...(similar.length ? similar : [make("li", {}, "None yet.")]));
}

function describe(model) {
  if (!model) return ["No model yet: suggestions are a rough guess from the policy's words."];
  const scores = Object.entries(model.scores).map(([task, own]) => {
    const [low, high] = own.intervals.macro_f1.map((x) => x.toFixed(2));
    const auroc = own.auroc?.toFixed(2) ?? "n/a";
    return `${task}: held-out macro-F1 ${own.macro_f1.toFixed(2)} (${low} to ${high}), AUROC ${auroc}.`;
  });
  const saved = model.folder ? `, saved to ${model.folder}` : "";
  const caution = "A score on memes picked by this queue is not a score on typical traffic.";
  return [`Trained on ${model.memes} memes${saved}. ${scores.join(" ")}`, caution];
}

function showProgress(now) {
  const reading = now.looked < now.files && !now.problem;
  Object.assign($("bar"), { max: now.memes || 1, value: now.decided });
  $("progress").textContent =
    `${now.decided} of ${now.memes} decided` + (reading ? `; read ${now.looked} of ${now.files}` : "");
  $("empty").textContent = reading ? "Reading memes…" : "Nothing is left to decide.";
  const failures = now.problem ? [`Reading stopped: ${now.problem}`, ...now.failed] : now.failed;
  $("failures").hidden = !failures.length;
  $("failures").open ||= Boolean(now.problem);
  $("failures").firstChild.textContent = `${failures.length} could not be seen`;
  $("failures").lastChild.replaceChildren(...failures.map((line) => make("li", {}, line)));
  return reading;
}

function show(now) {
  const fresh = now.meme?.digest !== state?.meme?.digest;
  state = now;
  showProgress(now);
  $("meme").hidden = !now.meme;
  $("empty").hidden = Boolean(now.meme);
  if (now.meme) showMeme(now.meme, fresh);
  $("model").replaceChildren(...describe(now.model).map((line) => make("p", {}, line)));
}

async function watch() {
  try {
    const now = await ask(state?.meme ? `state?digest=${state.meme.digest}` : "state");
    if (!state?.meme && !busy) show(now);
    if (showProgress(now) || busy) setTimeout(watch, 1000);
  } catch (error) {
    say(error.message, true);
    setTimeout(watch, 2000);
  }
}

$("reveal").onclick = () => reveal(!$("meme").classList.contains("revealed"));
$("picture").onload = ({ target }) =>
  target.classList.toggle("long", target.naturalHeight > 2 * target.naturalWidth);
$("skip").onclick = () => onMeme("skip", {}, "Skipped.");
$("undo").onclick = () => busy || act("undo", {}, "Undone.");
$("retrain").onclick = () => {
  if (busy) return;
  say("Training…");
  act("retrain", {}, "Retrained. The queue now favours the least certain memes.");
};
$("text").onchange = ({ target }) =>
  act("text", { digest: state.meme.digest, text: target.value.toWellFormed() }, "Text saved.", false);

addEventListener("keydown", (event) => {
  if (event.target === $("text")) return void (event.key === "Escape" && $("text").blur());
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  const target = $({ r: "reveal", s: "skip", u: "undo", t: "retrain", e: "text" }[key] ?? `key-${key}`);
  if (!target) return;
  event.preventDefault();
  key === "e" ? target.focus() : target.click();
});

watch();
