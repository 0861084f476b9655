// The page: results by device, and below them the one that the address names, as in report.html#3.

const data = JSON.parse(document.getElementById("data").textContent);
const KNOB_CHARTS = 12, LIST_ROWS = 100;
const explained = new Map(data.results.map((result) => [result.id, result]));
const sources = new Map(data.results.filter((result) => result.files).map((result) => [result.key, result.files]));
const listed = listedResults();
let chosenId;
const BITS = {
  identical: "The output's bits are identical to the baseline's.",
  spread: "The output's bits match as closely as the baseline's own reruns do.",
  tolerance: "The output's bits differ from the baseline's, within the job's tolerance.",
};

// Every result, by kernel, device and driver. Only those in `explained` have more than the list's columns.
function listedResults() {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const ranks = new Map([...data.texts].sort(byName).map((text, rank) => [text, rank]));
  const order = (a, b, key) => ranks.get(a[key]) - ranks.get(b[key]);
  const unpack = (row) => Object.fromEntries(row.map((value, i) => [data.columns[i], Array.isArray(value) ? data.texts[value[0]] : value]));
  return data.listed.map((row) => explained.get(row[0]) ?? unpack(row))
    .sort((a, b) => order(a, b, "kernel") || order(a, b, "device") || order(a, b, "driver") || a.id - b.id);
}

// A result with its trials unpacked. Each job's clock starts where the one before it stopped.
function viewOf(result) {
  const trials = result.rows.map(([job, outcome, ms, joules, buildMs, elapsed, registers, log, ...values], i) =>
    ({ number: i + 1, job, outcome, ms: ms > 0 ? ms : null, joules, buildMs, elapsed, registers, log, values }));
  const lengths = new Map(), starts = new Map();
  for (const trial of trials) lengths.set(trial.job, Math.max(lengths.get(trial.job) ?? 0, trial.elapsed));
  let clock = 0;
  for (const [job, length] of lengths) {
    starts.set(job, clock);
    clock += length;
  }
  for (const trial of trials) trial.at = starts.get(trial.job) + trial.elapsed;
  const sound = trials.filter((trial) => trial.ms), times = [result.baseline_ms, ...sound.map((trial) => trial.ms)];
  const metered = sound.filter((trial) => trial.joules > 0);
  return { ...result, counts: result.trials, trials, sound, metered, baselineMs: result.baseline_ms, fastest: least(times), slowest: most(times) };
}

function marks(result) {
  return ["published", "imported", "reads_parameters"].filter((mark) => result[mark])
    .concat(result.best_joules ? "for energy" : [])
    .map((mark) => html("span", { class: "tag" }, mark.replace("_", " ")));
}

function deviceCard(results) {
  const top = most(results.map((result) => result.speedup));
  const headings = ["kernel", "problem", "baseline", "best", "speedup", "", "trials"];
  const body = html("tbody"), pager = html("span", { class: "pager" });
  const drawRow = (result) =>
    html("tr", { "data-id": result.id, class: result.id === chosenId && "chosen", onclick: () => (location.hash = result.id) },
      html("td", {}, html("a", { href: `#${result.id}` }, result.kernel), marks(result)),
      [showPairs(result.problem), showMs(result.baseline_ms), showMs(result.best_ms), html("b", {}, showFactor(result.speedup)),
        bar(result.speedup / top), result.rows?.length.toLocaleString("en") ?? "–"].map((cell) => html("td", {}, cell)));
  const show = (rows) => paginate(pager, rows, LIST_ROWS, (shown) => body.replaceChildren(...shown.map(drawRow)));
  const find = (event) => {
    const words = event.target.value.split(/\s+/);
    show(results.filter((result) => words.every((word) => `${result.kernel} ${showPairs(result.problem)}`.includes(word))));
  };
  show(results);
  return card(null, [results[0].device, html("small", {}, ` driver ${results[0].driver}`)], null,
    results.length > LIST_ROWS && html("div", { class: "controls" },
      html("input", { type: "search", placeholder: "kernel or problem", "aria-label": "Find", oninput: find }), pager),
    html("div", { class: "scroll results" }, html("table", { class: "rows" },
      html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading)))), body)));
}

function figures(view) {
  const units = { registers: "registers", spill_bytes: "B spilled", local_bytes: "B local" };
  const facts = (spread, resources) => [`± ${(100 * spread).toFixed(1)}%`,
    ...Object.keys(units).filter((key) => resources?.[key]).map((key) => `${resources[key]} ${units[key]}`)].join(" · ");
  const figure = (name, value, note) =>
    html("div", { class: `card figure ${name}` }, html("span", {}, name), html("b", {}, value), html("span", {}, note));
  return html("div", { class: "figures" },
    view.best_joules && figure("energy", showJoules(view.best_joules),
      `a launch · the baseline takes ${showFactor(view.baseline_joules / view.best_joules)} that`),
    figure("speedup", showFactor(view.speedup), "in an interleaved race"),
    figure("best", showMs(view.best_ms), facts(view.best_spread, view.resources)),
    figure("baseline", showMs(view.baseline_ms), facts(view.baseline_spread, view.baseline_resources)),
    figure("trials", view.trials.length.toLocaleString("en"), `${(view.trials.length - view.sound.length).toLocaleString("en")} failed`));
}

function changesCard(view) {
  const changes = [...view.changes].sort((a, b) => (b.gain ?? 0) - (a.gain ?? 0));
  const top = most(changes.map((change) => change.gain ?? 1)), { options, global, local } = view.variants[0].launch;
  return card("changes", "What won",
    changes.length ? `How many times as ${view.best_joules ? "much energy" : "long"} the kernel takes without each change.`
      : "Nothing beat the kernel as it is written.",
    html("table", { class: "changes" }, changes.map((change) => html("tr", {}, html("td", {}, change.text),
      html("td", {}, change.gain ? html("b", {}, showFactor(change.gain)) : html("small", {}, "not measured")),
      html("td", {}, bar(Math.max(0, Math.log(change.gain ?? 1) / Math.log(Math.max(top, 1.1)))))))),
    html("p", { class: "hint launch" }, `global ${global.join(" × ")} · local ${local?.join(" × ") ?? "left to the driver"}`,
      options && [" · ", html("code", {}, options)]),
    html("p", { class: "hint bits" }, BITS[view.bits] ?? "Whether the output's bits match the baseline's was not recorded."),
    view.withheld && html("p", { class: "hint" }, `Withheld: ${view.withheld}`),
    view.notes.map((note) => html("p", { class: "hint" }, note)));
}

function knobsCard(view) {
  const active = view.knobs.map((knob, i) => i).filter((i) => !view.knobs[i].idle);
  const chart = (i) => html("figure", {},
    html("figcaption", {}, html("code", {}, view.knobs[i].name), html("small", {}, `${Math.round(100 * view.knobs[i].share)}% of the variance`)),
    knobChart(view, i));
  const grid = html("div", { class: "charts" }, active.slice(0, KNOB_CHARTS).map(chart));
  const more = html("button", { onclick: () => { fill(grid, {}, active.slice(KNOB_CHARTS).map(chart)); more.remove(); } },
    `Show all ${active.length} knobs`);
  const reasons = { "same binary": "Changed nothing in the binary", "same time": "Reached the same best time at every value", "not varied": "Tried at one value only" };
  return card("knobs", "Time against each knob", "Each dot is a trial. Blue marks a value's best, orange the winner's value, and the dashes the baseline.",
    grid, active.length > KNOB_CHARTS && more,
    Object.entries(reasons).map(([reason, words]) => {
      const names = view.knobs.filter((knob) => knob.idle === reason).map((knob) => knob.name);
      return names.length > 0 && html("p", { class: "hint" }, `${words}: `, html("code", {}, names.join(", ")));
    }));
}

function heatCard(view) {
  const varied = view.knobs.map((knob, i) => i).filter((i) => view.knobs[i].values.length > 1);
  if (varied.length < 2) return null;
  // The knob with more values goes across, where there is more room.
  const chosen = varied.slice(0, 2).sort((a, b) => view.knobs[b].values.length - view.knobs[a].values.length);
  const map = html("div", { class: "scroll" }), draw = () => map.replaceChildren(heatMap(view, ...chosen));
  const chooser = (label, side) => html("label", {}, `${label} `,
    html("select", { onchange: (event) => { chosen[side] = Number(event.target.value); draw(); } },
      varied.map((i) => html("option", { value: i, selected: i === chosen[side] }, view.knobs[i].name))));
  draw();
  return card("heat", "The two knobs that matter most", "The best time in milliseconds for each pair of values.",
    html("div", { class: "controls" }, chooser("across", 0), chooser("down", 1)), map);
}

function failuresCard(view) {
  return view.failures.length > 0 && card("failures", "Failed trials, by cause", null, view.failures.slice(0, 100).map((group) =>
    html("details", {},
      html("summary", {}, html("b", {}, `${group.count} ${showOutcome(group.outcome)}`), " ", html("code", {}, showPairs(group.shared)), " ", clip(group.cause, 160)),
      html("pre", {}, `${showPairs(group.config)}\n\n${group.log}`))));
}

function sourceCard(view) {
  // A name that ends in "/.." only records where a symbolic link leads.
  const files = Object.entries(sources.get(view.key) ?? {}).filter(([name]) => !name.endsWith("/.."));
  return files.length > 0 && card("source", "Source", "The loops that were tuned are marked.",
    files.map(([name, text]) => sourceListing(view, name, text, files.length === 1)),
    view.diff && html("details", { open: true }, html("summary", {}, "The winner's edits"), diffListing(view.diff)));
}

function resultSection(result) {
  const heading = html("h2", {}, result.kernel, marks(result), html("small", {}, ` ${showPairs(result.problem)} on ${result.device}, driver ${result.driver}`));
  if (!explained.has(result.id))
    return [heading, card("unexplained", "Not charted here",
      [`This page has charts for the latest ${showCount(explained.size, "result")}. For this one, run `, html("code", {}, `hone report ${result.id}`)])];
  const view = viewOf(result), timed = view.sound.length > 0;
  return [
    heading,
    view.has_more_trials && html("p", { class: "hint" }, `Only the first ${showCount(view.trials.length, "trial")} are counted and drawn.`),
    figures(view),
    html("div", { class: "pair" }, changesCard(view),
      timed && card("progress", "Best so far", "Each dot is a trial, at the time that it ended.", progressChart(view))),
    view.best_joules && card("energy", "Energy against time",
      "Each dot is a trial, for one launch. Configs that draw the same power lie on one diagonal.", energyChart(view)),
    timed && [knobsCard(view), heatCard(view)],
    view.trials.length > 0 && card("trials", "Trials", null, trialTable(view)),
    failuresCard(view),
    sourceCard(view),
  ];
}

function drawPage() {
  const byTarget = new Map(), detail = html("div", { id: "result" });
  for (const result of listed) {
    if (!byTarget.has(result.target)) byTarget.set(result.target, []);
    byTarget.get(result.target).push(result);
  }
  const written = new Date(1000 * data.written_at).toISOString().slice(0, 10);
  document.body.append(html("main", {},
    html("header", {}, html("h1", {}, "hone", html("small", {}, " tuning report")),
      html("small", {}, `${showCount(listed.length, "result")} on ${showCount(byTarget.size, "target")} · ${written} · hone ${data.version}`)),
    html("div", { id: "devices" }, [...byTarget.values()].map(deviceCard)),
    listed.length ? detail : card(null, "No results", "`hone tune JOB` makes one.")));
  const select = () => {
    const result = listed.find(({ id }) => `#${id}` === location.hash) ?? listed.find(({ id }) => explained.has(id));
    chosenId = result?.id;
    for (const row of document.querySelectorAll("[data-id]")) row.classList.toggle("chosen", row.dataset.id === String(result.id));
    detail.replaceChildren(html("div", {}, result && resultSection(result)));
  };
  addEventListener("hashchange", () => {
    select();
    detail.firstChild.firstChild.scrollIntoView({ block: "nearest" });
  });
  select();
}

drawPage();
