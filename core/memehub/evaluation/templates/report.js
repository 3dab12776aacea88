// Scales each operating point to 1,000 memes, at the share of harm that the reader types.
const shown = (memes) => memes.toLocaleString("en", { maximumFractionDigits: memes < 10 ? 1 : 0 });

function fill(section) {
  const input = section.querySelector("input");
  const harm = input.valueAsNumber / 100;
  for (const cell of section.querySelectorAll("output")) {
    const parts = [[cell.dataset.harmful, harm], [cell.dataset.harmless, 1 - harm]]
      .filter(([rate]) => rate)
      .map(([rate, weight]) => [...JSON.parse(rate), 1000 * weight]);
    const total = (pick) => shown(parts.reduce((sum, part) => sum + pick(part) * part[2], 0));
    cell.value = total(([share]) => share);
    if (parts.every(([, interval]) => interval)) {
      cell.value += ` (${total(([, [low]]) => low)} to ${total(([, [, high]]) => high)})`;
    }
    if (!(harm >= 0 && harm <= 1)) cell.value = "?";
  }
}

for (const section of document.querySelectorAll(".points")) {
  section.addEventListener("input", () => fill(section));
  fill(section);
}
for (const picture of document.querySelectorAll(".mistakes img")) {
  picture.addEventListener("click", () => picture.closest("article").classList.toggle("large"));
}
