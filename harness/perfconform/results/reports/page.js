// What CSS cannot do for the report: copying, the keys, and links into folded parts.
// Which panel is open follows from the address alone.
"use strict";

const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const openPanel = () => document.querySelector(":target")?.closest(".panel");
const cellOf = (panel) => document.querySelector(`.cell[href="#${panel.id}"]`);
let opener = null;
let noticeTimer;

function say(text) {
  byId("notice").textContent = text;
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(say, 8000, "");
}

function addCopyButtons(part) {
  for (const command of part.querySelectorAll(".command:not(:has(button))")) {
    const button = make("button", { className: "copy", textContent: "Copy" });
    button.setAttribute("aria-label", "Copy the command");
    button.onclick = () => copy(command.querySelector("code"), button);
    button.onblur = () => (button.textContent = "Copy");
    command.append(button);
  }
}

async function copy(code, button) {
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    // A page that a CI server hands out over plain HTTP has no clipboard.
    getSelection().selectAllChildren(code);
    if (!document.execCommand("copy")) return say("Could not copy. The command is selected.");
  }
  button.textContent = "Copied";
}

function addRuleButtons(panel) {
  const list = panel.querySelector(".passes pre:not(:has(span))");
  list?.replaceChildren(...list.textContent.trim().split("\n").map((line) => {
    const [, id, examined] = line.match(/(.*)( \d+)$/);
    const statement = byId(`rule--${id}`);
    const button = { className: "rule", textContent: id, popoverTargetElement: statement };
    const row = make("span");
    row.append(statement ? make("button", button) : id, examined);
    return row;
  }));
}

// An id names its case, then its rule, then the finding. So a link from an earlier run to a
// finding that is gone still leads to its case.
function follow() {
  const wanted = location.hash.slice(1);
  if (!wanted || wanted === "closed") return;
  let id = wanted;
  while (id && !byId(id)) id = id.slice(0, Math.max(id.lastIndexOf("--"), 0));
  if (id !== wanted) {
    const isCase = byId(id)?.closest(".panel");
    say(isCase ? "That finding is not in this run. This is its case." : "That is not in this run.");
    if (isCase) location.replace(`#${isCase.id}`);
    return;
  }
  const target = byId(id).closest(".fault") ?? byId(id);
  for (let part = target; (part = part.closest("details")); part = part.parentElement) part.open = true;
  const panel = target.closest(".panel");
  if (panel) {
    addCopyButtons(panel);
    addRuleButtons(panel);
    cellOf(panel).classList.add("current");
  }
  if (target !== panel) target.scrollIntoView();
  (target.querySelector(":scope > summary") ?? target).focus({ preventScroll: true });
}

function close(panel) {
  location.hash = "closed";
  (opener ?? cellOf(panel)).focus();
  opener = null;
}

function keepFocusInside(panel, event) {
  const stops = [...panel.querySelectorAll("a, button, summary")].filter((s) => s.checkVisibility());
  const edges = event.shiftKey ? [panel, stops[0]] : [stops.at(-1)];
  if (!edges.includes(document.activeElement)) return;
  event.preventDefault();
  stops.at(event.shiftKey ? -1 : 0).focus();
}

function moveInMatrix(cell, event) {
  const place = cell.parentElement;
  const isVertical = event.key === "ArrowUp" || event.key === "ArrowDown";
  const line = isVertical ? `tbody td:nth-child(${place.cellIndex + 1}) > .cell` : ".cell";
  const cells = [...place.closest(isVertical ? "table" : "tr").querySelectorAll(line)]
    .filter((each) => each.checkVisibility());
  const step = event.key === "ArrowUp" || event.key === "ArrowLeft" ? -1 : 1;
  event.preventDefault();
  cells[cells.indexOf(cell) + step]?.focus();
}

addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const panel = openPanel();
  if (event.key === "Escape" && panel && !document.querySelector(":popover-open")) close(panel);
  if (event.key === "Tab" && panel) keepFocusInside(panel, event);
  if (event.key.startsWith("Arrow") && event.target.matches(".cell")) moveInMatrix(event.target, event);
});

addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link?.matches(".close")) {
    event.preventDefault();
    close(openPanel());
  } else if (link) {
    opener = link.closest(".panel") ? opener : link;
  }
});

addEventListener("hashchange", () => {
  document.querySelector(".current")?.classList.remove("current");
  follow();
});

// The browser marks the target of the address only once the whole page is there.
addEventListener("load", follow);
addCopyButtons(document.querySelector("main"));
