// The form that tries an image. Answers reach the page only through `textContent`.
const [form, verdict, answer] = ["try", "verdict", "answer"].map((id) => document.getElementById(id));

function summary(row) {
  if (row.error) return `It could not be seen: ${row.error}`;
  const lines = Object.entries(row.tasks).map(([task, own]) => {
    const harm = own.harm === null ? "" : `, harm ${Math.round(100 * own.harm)}%`;
    const review = own.needs_review ? `needs review (${own.review_reasons.join(", ")})` : "needs no review";
    return `${task}: ${own.label}${harm}; ${review}. ${own.explanation?.message ?? ""}`;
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
