// The form that tries an image. Answers reach the page only through `textContent`.
const [form, verdict, answer] = ["try", "verdict", "answer"].map((id) => document.getElementById(id));

// Behind a proxy, only the browser is sure of the address.
document.getElementById("base").textContent = new URL(".", location).href;

function summary(row) {
  if (row.error) return `It could not be seen: ${row.error}`;
  const lines = Object.entries(row.tasks).map(([task, result]) => {
    const harm = result.harm === null ? "" : `, harm ${Math.round(100 * result.harm)}%`;
    const unjudged = result.label && result.unjudged ? `; not judged: ${result.unjudged.join(", ")}` : "";
    const review = result.needs_review ? `needs review (${result.review_reasons.join(", ")})` : "needs no review";
    return `${task}: ${result.label ?? "not judged"}${harm}${unjudged}; ${review}. ${result.explanation?.message ?? ""}`;
  });
  return lines.join("\n");
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const button = form.querySelector("button");
  button.disabled = answer.hidden = true;
  verdict.textContent = "Classifying…";
  try {
    const response = await fetch("v1/classify", { method: "POST", body: new FormData(form) });
    const body = await response.json();
    verdict.textContent = response.ok ? summary(body[0]) : `${response.status}: ${body.error.message}`;
    answer.textContent = JSON.stringify(body, null, 2);
    answer.hidden = false;
  } catch {
    verdict.textContent = "The service did not answer.";
  } finally {
    button.disabled = false;
  }
};
