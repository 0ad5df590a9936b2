// Steps through runs, and marks the current one in its spec's diagram.
const positions = new Map();
let current = document.querySelector(".run");

function reveal(element) {
  const pane = element.closest(".scroll");
  const [own, frame] = [element, pane].map((part) => part.getBoundingClientRect());
  pane.scrollTop += own.top + own.height / 2 - frame.top - frame.height / 2;
  if (element.closest("svg")) pane.scrollLeft += own.left + own.width / 2 - frame.left - frame.width / 2;
}

function show(run, wanted) {
  const steps = [...run.querySelectorAll(".step")];
  const last = steps.length - 1;
  const at = wanted > last && run.dataset.loop ? Math.min(last, Number(run.dataset.loop) + 1) : Math.max(0, Math.min(wanted, last));
  positions.set(run, at);
  steps.forEach((step, number) => step.classList.toggle("now", number === at));
  run.querySelectorAll(".values").forEach((values, number) => (values.hidden = number !== at));
  if (last < 0) return;
  run.querySelector("output").textContent = `Step ${at} of ${last}`;
  reveal(steps[at]);

  const svg = run.closest(".spec").querySelector("figure svg");
  if (!svg) return;
  svg.querySelectorAll("g").forEach((part) => part.classList.remove("path", "looping", "now"));
  steps.forEach((step, number) => {
    const node = svg.querySelector(`[data-node="${step.dataset.at}"]`);
    const edge = svg.querySelector(`[data-edge="${steps[number - 1]?.dataset.at}-${step.dataset.at}"]`);
    for (const part of [node, edge]) part?.classList.add("path", ...[...step.classList].filter((name) => name !== "step"));
    if (node && number === at) reveal(node);
  });
}

function press(run, key) {
  const at = positions.get(run);
  const end = run.querySelectorAll(".step").length - 1;
  const targets = { ArrowLeft: at - 1, ArrowRight: at + 1 };
  // These keys scroll the page, unless the run has the focus.
  if (run.contains(document.activeElement)) Object.assign(targets, { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: end });
  if (key in targets) show(run, targets[key]);
  return key in targets;
}

for (const run of [...document.querySelectorAll(".run")].reverse()) {
  show(run, 0);
  run.addEventListener("focusin", () => show((current = run), positions.get(run)));
  run.addEventListener("click", ({ target }) => {
    const step = target.closest(".step");
    if (step) show(run, step.rowIndex);
    else press(run, target.dataset.key);
  });
}

document.addEventListener("keydown", (event) => {
  if (current && !event.altKey && !event.ctrlKey && !event.metaKey && press(current, event.key)) event.preventDefault();
});
