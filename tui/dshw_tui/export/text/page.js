"use strict";
// Draws the waterfall from the JSON beside it. Text from the log only ever becomes a text node.

const ROW_HEIGHT = 24;
const SPARE_ROWS = 8;
const MOST_GAPS = 8; // that the axis has room to mark
const ENCLOSING = new Set(["session", "turn", "subagent", "job"]); // too long for the axis to be fitted to
const DIFF_TONES = { "+": "good", "-": "bad", "@": "faint" };

const byId = (id) => document.getElementById(id);
const runs = JSON.parse(byId("data").textContent);
const scroller = byId("scroller");

let run = runs[0];
let cursor = 0; // a position in run.rows
let shown = []; // the positions that are not folded or filtered away

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function button(className, press, ...children) {
  return Object.assign(make("button", className, ...children), { onclick: press });
}

// Which rows

function mentions(row, wanted) {
  const texts = (row.sections ?? []).map(([, text]) => text);
  row.haystack ??= [row.name, row.detail, row.ending, ...texts].join("\n").toLowerCase();
  return row.haystack.includes(wanted);
}

function* ancestors(position) {
  while ((position = run.rows[position].parent) !== null) yield position;
}

function arrange() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const eligible = (row) => !row.bookkeeping || byId("bookkeeping").checked;
  const kept = new Set();
  for (let position = 0; position < run.rows.length; position++) {
    const row = run.rows[position];
    if (!eligible(row) || (wanted && !mentions(row, wanted))) continue;
    for (const each of [position, ...ancestors(position)]) kept.add(each);
    if (row.folded && !wanted) position = row.end - 1;
  }
  shown = [...kept].sort((a, b) => a - b);
  byId("nothing").hidden = shown.length > 0;
  byId("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  draw();
}

function setFolded(rows, folded) {
  for (const row of rows) row.folded = folded && row.foldable;
  arrange();
}

// The waterfall. Only the rows in view exist, so the length of a run costs nothing.

function axisFor(rows) {
  const fitted = byId("fit").checked ? rows.filter((row) => row.folded || !ENCLOSING.has(row.kind)) : [];
  const everything = rows.length === shown.length && !byId("filter").value;
  const among = fitted.length && !everything ? fitted : run.rows;
  const from = among.reduce((least, row) => Math.min(least, row.from), Infinity);
  const to = among.reduce((most, row) => Math.max(most, row.to), from + 1);
  return { from, to, percent: (ms) => (100 * (Math.min(Math.max(ms, from), to) - from)) / (to - from) };
}

function placed(element, axis, from, to) {
  element.style.left = `min(${axis.percent(from)}%, 100% - ${element.classList.contains("unended") ? 10 : 2}px)`;
  if (to !== undefined) element.style.width = `${axis.percent(to) - axis.percent(from)}%`;
  return element;
}

function bars(row, axis) {
  if (row.to < axis.from || row.from > axis.to) return [];
  const bar = (look, from, to) => placed(make("span", `bar ${look}`), axis, from, to);
  const look = row.unended ? "unended" : row.tone === "bad" && row.kind === "tool" ? "failed" : "";
  if (row.kind !== "model" || row.unended) return [bar(look, row.from, row.to)];
  return [bar("waiting", row.from, row.to), row.firstToken && bar("", row.firstToken, row.to)];
}

function rowElement(position, index, axis, gaps) {
  const row = run.rows[position];
  const twisty = make("span", "twisty", row.foldable && (row.folded ? "▸" : "▾"));
  twisty.style.marginLeft = `${2 * row.depth}ch`;
  twisty.onclick = () => setFolded([row], !row.folded);
  const words = [make("span", "name", row.name), row.tokens && make("span", "", row.tokens)];
  const ending = row.ending && make("span", row.tone, row.ending);
  const element = make(
    "div",
    `row ${row.kind}`,
    make("span", "label", twisty, ...words, make("span", "detail", row.detail), ending),
    make("span", "track", ...gaps.map(([at]) => placed(make("span", "gap"), axis, at)), ...bars(row, axis)),
    make("span", "figure", row.took),
    make("span", "figure", row.cost),
  );
  Object.assign(element, { role: "treeitem", ariaLevel: row.depth + 1, ariaSelected: position === cursor });
  if (row.foldable) element.ariaExpanded = !row.folded;
  element.style.top = `${index * ROW_HEIGHT}px`;
  element.onclick = () => select(position);
  return element;
}

function ticks(axis, gaps) {
  const rough = (axis.to - axis.from) / Math.max(1, byId("ticks").clientWidth / 50);
  const steps = [1, 10, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5];
  const step = steps.find((each) => each >= rough) ?? Math.ceil(rough / 36e5) * 36e5;
  const label = (ms) => (step >= 36e5 ? `${ms / 36e5}h` : step >= 6e4 ? `${ms / 6e4}m` : `${ms / 1e3}s`);
  const marks = [];
  for (let at = Math.ceil(axis.from / step) * step; at < axis.to - step / 2; at += step) marks.push([at, label(at)]);
  const clear = ([at]) => gaps.every(([gap]) => Math.abs(gap - at) > rough / 2);
  const tick = (at, text, tone) => placed(make("span", `tick ${tone}`, text), axis, at);
  return [...marks.filter(clear).map(([at, text]) => tick(at, text, "")), ...gaps.map(([at, hidden]) => tick(at, `⋯${hidden}`, "warn"))];
}

function draw() {
  const top = Math.floor(scroller.scrollTop / ROW_HEIGHT);
  const bottom = top + Math.ceil(scroller.clientHeight / ROW_HEIGHT);
  const axis = axisFor(shown.slice(top, bottom).map((position) => run.rows[position]));
  const inside = run.folds.filter(([at]) => axis.from < at && at < axis.to);
  const gaps = inside.length > MOST_GAPS ? [] : inside;
  const first = Math.max(0, top - SPARE_ROWS);
  const elements = shown.slice(first, bottom + SPARE_ROWS).map((position, i) => rowElement(position, first + i, axis, gaps));
  byId("rows").replaceChildren(...elements);
  byId("ticks").replaceChildren(...ticks(axis, gaps));
}

// The inspector

function section([heading, text, style]) {
  const body = make("pre", style, style !== "diff" && text);
  if (style === "diff") {
    for (const line of text.split("\n")) body.append(make("span", DIFF_TONES[line[0]] ?? "", `${line}\n`));
  }
  return make("section", "", make("h3", "", heading), body);
}

function select(position) {
  const row = run.rows[(cursor = position)];
  const inspector = byId("inspector");
  const named = row.kind === "tool" || !row.sections;
  const facts = [row.ending, row.took, row.tokens, row.cost, row.clock, row.kind === "session" && run.id];
  inspector.querySelector("h2").textContent = [row.name, named && row.detail].filter(Boolean).join(" · ");
  inspector.querySelector("p").textContent = facts.filter(Boolean).join(" · ");
  byId("enter").hidden = !row.child;
  byId("sections").replaceChildren(...(row.sections ?? []).map(section));
  inspector.scrollTop = 0;
  history.replaceState(null, "", `#${runs.indexOf(run)}-${position}`);
  draw();
}

function goTo(position) {
  if (!shown.includes(position)) {
    byId("filter").value = "";
    byId("bookkeeping").checked ||= run.rows[position].bookkeeping;
    setFolded([...ancestors(position)].map((above) => run.rows[above]), false);
  }
  const top = shown.indexOf(position) * ROW_HEIGHT;
  const margin = 2 * ROW_HEIGHT;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, top + margin - scroller.clientHeight), top - margin);
  select(position);
}

function goToNextOf(positions) {
  if (positions.length) goTo(positions.find((position) => position > cursor) ?? positions[0]);
}

function move(rows) {
  if (shown.length) goTo(shown[Math.min(Math.max(shown.indexOf(cursor) + rows, 0), shown.length - 1)]);
}

// The run

function list(id, buttons) {
  byId(id).hidden = !buttons.length;
  byId(id).querySelector("ul").replaceChildren(...buttons.map((each) => make("li", "", each)));
}

function share({ kind, share, label }) {
  const element = make("span", kind, label);
  element.style.flexGrow = share * 100;
  return element;
}

function openRun(number, position) {
  run = runs[number];
  byId("name").textContent = run.name;
  byId("runs").hidden = runs.length < 2;
  for (const [each, tab] of [...byId("runs").children].entries()) tab.ariaCurrent = each === number;
  byId("facts").replaceChildren(...run.facts.map(([label, value]) => make("div", "", make("dt", "", label), make("dd", "", value))));
  byId("time").replaceChildren(...run.time.map(share));
  byId("problem").disabled = !run.troubles.length;
  list("findings", run.findings.map(({ text, grade, row }) => button(grade, () => goTo(row ?? 0), text)));
  list("files", run.files.map(({ path, added, removed, approximate, rows }) =>
    button("", () => goToNextOf(rows), make("span", "", path),
      make("span", "good", `${approximate ? "~" : ""}+${added}`), make("span", "bad", `${approximate ? "~" : ""}-${removed}`))));
  arrange();
  goTo(run.rows[position] ? position : run.start || Math.max(0, run.rows.findIndex((row) => row.kind === "turn")));
}

function openFromAddress() {
  const [number, position] = location.hash.slice(1).split("-").map(Number);
  openRun(runs[number] ? number : 0, position);
}

const page = () => Math.floor(scroller.clientHeight / ROW_HEIGHT) - 1;
const foldOrLeave = (row) => (row.foldable && !row.folded ? setFolded([row], true) : goTo(row.parent ?? cursor));
const KEYS = [
  [["j", "ArrowDown"], () => move(1)],
  [["k", "ArrowUp"], () => move(-1)],
  [["PageDown"], () => move(page())],
  [["PageUp"], () => move(-page())],
  [["g", "Home"], () => move(-Infinity)],
  [["G", "End"], () => move(Infinity)],
  [["h", "ArrowLeft"], () => foldOrLeave(run.rows[cursor])],
  [["l", "ArrowRight"], () => setFolded([run.rows[cursor]], false)],
  [["n"], () => goToNextOf(run.troubles)],
  [["/"], () => byId("filter").focus()],
];

document.onkeydown = (event) => {
  if (event.target === byId("filter")) {
    if (event.key === "Enter" && !event.isComposing) scroller.focus();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey)) {
    const [, press] = KEYS.find(([keys]) => keys.includes(event.key)) ?? [];
    if (press) event.preventDefault();
    press?.();
  }
};
byId("runs").replaceChildren(...runs.map((each, number) => button("", () => openRun(number), number && "↳ ", each.name)));
byId("filter").oninput = byId("bookkeeping").onchange = arrange;
byId("fit").onchange = scroller.onscroll = window.onresize = draw;
byId("problem").onclick = () => goToNextOf(run.troubles);
byId("fold").onclick = () => setFolded(run.rows.filter((row) => row.kind === "turn"), true);
byId("unfold").onclick = () => setFolded(run.rows, false);
byId("enter").onclick = () => openRun(run.rows[cursor].child);
window.onhashchange = openFromAddress;
openFromAddress();
