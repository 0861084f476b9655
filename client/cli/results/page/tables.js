// The table of trials and the source listing. Each draws only a part of what may be long.

const PAGE_ROWS = 25, WHOLE_FILE_LINES = 400, LOOP_CONTEXT = 12;

// Numbers, then words, and last what is missing, in either direction.
function compareCells(a, b, direction) {
  if (a == null || b == null) return (a == null) - (b == null);
  if (typeof a !== typeof b) return typeof a === "number" ? -direction : direction;
  return direction * ((a > b) - (a < b));
}

// Draws one page of the rows, and fills `pager` with the buttons that turn it.
function paginate(pager, rows, size, draw, page = 0) {
  const first = page * size, shown = rows.slice(first, first + size);
  const step = (label, to) =>
    html("button", { disabled: to < 0 || to * size >= rows.length, onclick: () => paginate(pager, rows, size, draw, to) }, label);
  draw(shown);
  pager.replaceChildren(`${Math.min(first + 1, rows.length)}–${first + shown.length} of ${rows.length.toLocaleString("en")}`,
    step("Previous", page - 1), step("Next", page + 1));
}

function trialTable(view) {
  const columns = [
    { name: "#", of: (trial) => trial.number },
    { name: "outcome", of: (trial) => trial.outcome, show: showOutcome },
    { name: "time", of: (trial) => trial.ms, show: showMs },
    { name: "speedup", of: (trial) => trial.ms && view.baselineMs / trial.ms, show: showFactor },
    ...(view.metered.length ? [{ name: "energy", of: (trial) => trial.joules, show: showJoules }] : []),
    ...view.knobs.map((knob, i) => ({ name: knob.name, of: (trial) => trial.values[i], baseline: knob.baseline })),
    { name: "build", of: (trial) => trial.buildMs, show: showMs },
    ...(view.trials.some((trial) => trial.registers != null) ? [{ name: "registers", of: (trial) => trial.registers }] : []),
  ];
  const state = { column: columns[view.metered.length ? 4 : 2], direction: 1, outcome: "", page: 0 };
  const table = html("table", { class: "rows" }), pager = html("span", { class: "pager" });

  function drawRow(trial) {
    const log = view.logs[trial.log];
    return html("tr", { class: trial.ms ? null : "failed" }, columns.map((column) => {
      const value = column.of(trial), text = value == null ? "–" : (column.show ?? String)(value);
      const content = column.name === "outcome" && log && column.show
        ? html("details", {}, html("summary", {}, text), html("pre", {}, log)) : text;
      return html("td", { class: value === column.baseline ? "plain" : null }, content);
    }));
  }

  function drawHeading(column) {
    const sorted = column === state.column;
    return html("th", { "aria-sort": sorted && (state.direction > 0 ? "ascending" : "descending") },
      html("button", { onclick: () => update({ column, direction: sorted ? -state.direction : 1 }) }, column.name));
  }

  function drawRows(shown) {
    table.replaceChildren(html("thead", {}, html("tr", {}, columns.map(drawHeading))), html("tbody", {}, shown.map(drawRow)));
  }

  function update(change) {
    const { column, direction, outcome } = Object.assign(state, change);
    const rows = view.trials.filter((trial) => !outcome || trial.outcome === outcome);
    rows.sort((a, b) => compareCells(column.of(a), column.of(b), direction));
    paginate(pager, rows, PAGE_ROWS, drawRows);
  }

  update({});
  const filter = html("select", { "aria-label": "Outcome", onchange: (event) => update({ outcome: event.target.value }) },
    html("option", { value: "" }, "all outcomes"),
    Object.entries(view.counts).filter(([, count]) => count).map(([outcome, count]) =>
      html("option", { value: outcome }, `${showOutcome(outcome)} (${count})`)));
  return [html("div", { class: "controls" }, filter, pager), html("div", { class: "scroll" }, table)];
}

// Line number to the labels of the loops there.
function loopsIn(view, file) {
  const loops = new Map();
  for (const knob of view.knobs) {
    if (knob.loop?.file !== file) continue;
    const value = view.config[knob.name] ?? knob.baseline, changed = value !== knob.baseline;
    const words = { 1: "not unrolled", full: "fully unrolled", none: "hint removed" };
    const label = html("span", { class: changed ? "tag changed" : "tag" }, changed ? words[value] ?? `unrolled ${value}×` : "tuned, left as written");
    loops.set(knob.loop.line, [...(loops.get(knob.loop.line) ?? []), label]);
  }
  return loops;
}

function sourceListing(view, file, text, open) {
  const loops = loopsIn(view, file), lines = text.replace(/\n$/, "").split("\n"), code = html("div", { class: "code scroll" });
  const drawLine = (line, i) =>
    html("div", { class: loops.has(i + 1) ? "loop" : null }, html("i", {}, i + 1), html("span", {}, line), loops.get(i + 1));
  const draw = (wanted) => code.replaceChildren(html("div", {}, lines.map((line, i) => wanted(i + 1) && drawLine(line, i))));
  const drawAll = html("button", { onclick: () => draw(() => true) }, `Show all ${showCount(lines.length, "line")}`);
  const near = (number) => [...loops.keys()].some((loop) => Math.abs(loop - number) <= LOOP_CONTEXT);
  const long = lines.length > WHOLE_FILE_LINES;
  draw((number) => !long || (loops.size ? near(number) : number <= 2 * LOOP_CONTEXT));
  return html("details", { open: open || loops.size > 0 }, html("summary", {}, file), code, long && drawAll);
}

function diffListing(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "plain" };
  return html("div", { class: "code scroll" }, html("div", {}, diff.trimEnd().split("\n").map((line) =>
    html("div", { class: /^(\+\+\+|---) /.test(line) ? "plain" : kinds[line[0]] }, html("span", {}, line)))));
}
