"use strict";
// A node's words reach the page only as text nodes and titles, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const MARKS = {
  fail: "\u2715", absent: "\u2013", unknown: "?", blocked: "\u00b7",
  warn: "!", deferred: "\u2192", pass: "\u2713",
};
const ROWS_AT_ONCE = 50, CHIPS_AT_FIRST = 6, CHIPS_AT_ONCE = 200, MANY_NODES = 500;
const nodes = data.nodes.map(([name, row, facts, findings, passes]) => (
  { name, row: data.rows[row], facts: data.facts[facts], findings, passes }
));
const verdictRank = (row) => data.verdicts.indexOf(row.verdict);
let rowLimit = ROWS_AT_ONCE;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(className, text, action) {
  const made = element("button", className, text);
  made.addEventListener("click", action);
  return made;
}

const toneOf = (status, required) => `${status}${required ? " required" : ""}`;
const statusWord = (status) => element("span", `status ${status}`, status);

function findingRow(finding) {
  const words = element("td", "", element("p", "", finding.summary));
  if (finding.cause) words.firstChild.prepend(element("b", "", `${finding.cause}: `));
  if (finding.fix.length || finding.evidence) {
    const title = [finding.fix.length && "fix", finding.evidence && "evidence"].filter(Boolean);
    const more = element("details", "", element("summary", "faint", title.join(" and ")));
    more.append(...finding.fix.map((line) => element("p", "", line)));
    if (finding.evidence) {
      if (finding.from) more.append(element("p", "faint", `As seen on ${finding.from}:`));
      more.append(element("pre", "", JSON.stringify(JSON.parse(finding.evidence), null, 2)));
    }
    words.append(more);
  }
  const status = element("span", `status ${toneOf(finding.status, finding.required)}`,
    finding.status + (finding.required ? " *" : ""));
  return element("tr", "", element("td", "", status),
    element("td", "", element("code", "", finding.label)), words);
}

function showNode(node, area, scroll = true) {
  const gravity = (f) => Object.keys(MARKS).indexOf(f.status) + (f.required ? 0 : 10);
  const findings = node.findings.map((number) => data.findings[number])
    .filter((finding) => !area || finding.area === area)
    .sort((a, b) => gravity(a) - gravity(b));
  const heading = element("h3", "", statusWord(node.row.verdict), ` ${node.name} `);
  if (area) heading.append(`(${area}) `, button("chip", "all areas", () => showNode(node)));
  const passes = node.passes ? ` ${node.passes} checks passed; the JSON report has them.` : "";
  const detail = byId("detail");
  detail.replaceChildren(heading, element("p", "faint", node.facts),
    element("div", "scroll", element("table", "", ...findings.map(findingRow))),
    element("p", "faint", `* required.${passes}`));
  detail.hidden = false;
  if (scroll) detail.focus();
}

function chips(members, from, count) {
  const made = members.slice(from, from + count)
    .map((node) => button("chip", node.name, () => showNode(node)));
  const rest = members.length - from - count;
  if (rest > 0) {
    made.push(button("chip", `${rest} more`,
      (event) => event.target.replaceWith(...chips(members, from + count, CHIPS_AT_ONCE))));
  }
  return made;
}

function cell(row, members, area) {
  if (!Object.hasOwn(row.cells, area)) return element("td", "cell");
  const [required, status] = row.cells[area];
  const mark = button(`mark ${toneOf(status, required)}`, MARKS[status],
    () => showNode(members[0], area));
  mark.title = mark.ariaLabel = `${area}: ${status}`;
  return element("td", "cell", mark);
}

function mapRow([row, members]) {
  const names = element("td", "", element("div", "", ...chips(members, 0, CHIPS_AT_FIRST)));
  if (members.length > CHIPS_AT_FIRST && !byId("name").value) {
    names.prepend(element("code", "", row.names));
  }
  const verdict = element("td", "", statusWord(row.verdict),
    element("div", "faint", row.why.join(", ")));
  return element("tr", "", names, element("td", "number", String(members.length)), verdict,
    ...data.areas.map((area) => cell(row, members, area)));
}

function draw() {
  const name = byId("name").value.trim().toLowerCase();
  const verdict = byId("by-verdict").value, cause = byId("by-cause").value;
  const groups = new Map();
  let shown = 0;
  for (const node of nodes) {
    const wanted = node.name.toLowerCase().includes(name)
      && (!verdict || node.row.verdict === verdict) && (!cause || node.row.causes.includes(cause));
    node.tile?.classList.toggle("out", !wanted);
    if (!wanted) continue;
    if (!groups.has(node.row)) groups.set(node.row, []);
    groups.get(node.row).push(node);
    shown += 1;
  }
  const rows = [...groups].sort(([a, inA], [b, inB]) => (
    verdictRank(a) - verdictRank(b) || inB.length - inA.length
  ));
  const heading = element("tr", "", element("th", "", "Nodes that ended alike"),
    element("th", "number", "Count"), element("th", "", "Verdict"),
    ...data.areas.map((area) => element("th", "area", element("span", "", area))));
  byId("rows").replaceChildren(heading, ...rows.slice(0, rowLimit).map(mapRow));
  byId("more-rows").hidden = rows.length <= rowLimit;
  byId("shown").value = `${shown} of ${nodes.length} shown`;
}

function drawTiles() {
  const tiles = byId("tiles"), nodeOf = new Map();
  tiles.classList.toggle("dense", nodes.length > MANY_NODES);
  for (const node of nodes) {
    node.tile = tiles.appendChild(element("i", node.row.verdict));
    node.tile.title = `${node.name}: ${node.row.verdict}`;
    nodeOf.set(node.tile, node);
  }
  tiles.addEventListener("click", ({ target }) => nodeOf.has(target) && showNode(nodeOf.get(target)));
}

byId("filters").addEventListener("input", () => { rowLimit = ROWS_AT_ONCE; draw(); });
byId("more-rows").addEventListener("click", () => { rowLimit += ROWS_AT_ONCE; draw(); });
for (const link of document.querySelectorAll("[data-cause]")) {
  link.addEventListener("click", () => {
    byId("name").value = byId("by-verdict").value = "";
    byId("by-cause").value = link.dataset.cause;
    draw();
  });
}
for (const chip of document.querySelectorAll("[data-node]")) {
  chip.addEventListener("click", () => showNode(nodes.find(({ name }) => name === chip.dataset.node)));
}
byId("legend").append("Filled marks are required.", ...Object.entries(MARKS)
  .flatMap(([status, mark]) => [element("span", `mark ${status}`, mark), `${status} `]));
if (nodes.length > 1) drawTiles(); else showNode(nodes[0], "", false);
draw();
