// The policy as a moderator meets it: "breaks no rule", each rule, and any task that is no rule.
import { page } from "./server.js";

const ruleTasks = () => page.state.tasks.filter((task) => task.harmless.length);
const breaks = (task, labels) => task.harmful.includes(labels[task.name]);
export const breaksARule = (labels) => ruleTasks().some((task) => breaks(task, labels));

function choice(task, label) {
  let kind = "";
  if (task.harmless.length) kind = task.harmless.includes(label) ? "harmless" : "harmful";
  const ambiguous = page.state.tasks.filter((other) => other.labels.includes(label)).length > 1;
  const name = ambiguous ? `${task.name}: ${label}` : label;
  return { task: task.name, label, kind, name, about: task.about[label]?.join("; ") };
}

// A task's only harmless label is "breaks no rule". For several tasks, one choice gives them all.
function ruleChoices() {
  const tasks = ruleTasks();
  const noRule = { kind: "harmless", name: "Breaks no rule" };
  const isNoRule = (task, label) => task.harmless.length === 1 && task.harmless[0] === label;
  if (tasks.length > 1) {
    return [noRule, ...tasks.flatMap((task) => task.labels.filter((x) => !isNoRule(task, x)).map((x) => choice(task, x)))];
  }
  return tasks.flatMap((task) =>
    task.labels.map((label) => {
      const plain = choice(task, label);
      return isNoRule(task, label) ? { ...plain, ...noRule, about: [label, plain.about].filter(Boolean).join(": ") } : plain;
    }),
  );
}

export function choiceGroups() {
  const others = page.state.tasks.filter((task) => !task.harmless.length);
  const groups = others.map((task) => ({ title: task.name, choices: task.labels.map((label) => choice(task, label)) }));
  return [{ title: "", choices: ruleChoices() }, ...groups].filter((group) => group.choices.length);
}

export const allChoices = () => choiceGroups().flatMap((group) => group.choices);

export function isChosen({ task, label }, labels) {
  if (task) return labels[task] === label;
  return ruleTasks().every((one) => one.harmless.includes(labels[one.name]));
}

// What to send for this choice. Choosing another rule takes back the one that `labels` hold.
export function request(chosen, labels = {}) {
  if (!chosen.task) return { no_rule: true };
  const earlier = chosen.kind === "harmful" ? ruleTasks().filter((task) => breaks(task, labels)) : [];
  return { labels: { ...Object.fromEntries(earlier.map((task) => [task.name, task.harmless[0]])), [chosen.task]: chosen.label } };
}

export const isFinished = (labels) => breaksARule(labels) || page.state.tasks.every((task) => task.name in labels);

export function withChoice(chosen, labels) {
  const harmless = ruleTasks().map((task) => [task.name, task.harmless[0]]);
  return { ...labels, ...(request(chosen, labels).labels ?? Object.fromEntries(harmless)) };
}

// The choices that these labels amount to.
export const chosenIn = (labels) => allChoices().filter((one) => isChosen(one, labels));
