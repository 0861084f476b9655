// The charts, as SVG. All of a chart's dots are one path, so 20,000 trials cost one element.

const MOST_LEVELS = 24;

function roundStep(rough) {
  const unit = 10 ** Math.floor(Math.log10(rough));
  return unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
}

function evenTicks(low, high, count) {
  const step = roundStep((high - low) / count), ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(n * step);
  return ticks;
}

function logTicks(low, high) {
  if (high / low < 5) return evenTicks(low, high, 5);
  const factors = high / low < 100 ? [1, 2, 5] : high / low < 3000 ? [1, 3] : [1], ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++)
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  return ticks.filter((tick) => tick >= low && tick <= high);
}

// A frame whose vertical axis is time, on a log scale.
function timeFrame(view, width, height, label) {
  const frame = { left: 62, right: width - 10, top: 8, bottom: height - 24 };
  const low = view.fastest / 1.12, high = view.slowest * 1.12;
  frame.y = (ms) => frame.bottom - ((frame.bottom - frame.top) * Math.log(ms / low)) / Math.log(high / low);
  frame.rule = (ms, kind) => svg("line", { class: kind, x1: frame.left, x2: frame.right, y1: frame.y(ms), y2: frame.y(ms) });
  frame.caption = (x, text) => svg("text", { x, y: height - 7, "text-anchor": "middle" }, text);
  frame.element = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    logTicks(low, high).map((tick) => [
      frame.rule(tick, "grid"),
      svg("text", { x: frame.left - 6, y: frame.y(tick) + 4, "text-anchor": "end" }, showMs(tick)),
    ]),
    frame.rule(view.baselineMs, "baseline"));
  return frame;
}

function dots(points) {
  const spots = new Set(points.map(([x, y]) => `M${x.toFixed(0)} ${y.toFixed(0)}h0`));
  return svg("path", { class: points.length > 1500 ? "dots dense" : "dots", d: [...spots].join("") });
}

function progressChart(view) {
  const frame = timeFrame(view, 640, 270, "Best time so far");
  const trials = [...view.sound].sort((a, b) => a.at - b.at), end = Math.max(trials.at(-1).at, 0.001) * 1.03;
  const x = (seconds) => frame.left + ((frame.right - frame.left) * seconds) / end;
  const records = [];
  for (const trial of trials) if (!(trial.ms >= records.at(-1)?.ms)) records.push(trial);
  const steps = records.map((trial, i) => `${i ? "H" : "M"}${x(trial.at)}${i ? "V" : " "}${frame.y(trial.ms)}`);
  return fill(frame.element, {}, [
    evenTicks(0, end / 1.03, 7).map((tick) => frame.caption(x(tick), `${digits(tick)} s`)),
    dots(trials.map((trial) => [x(trial.at), frame.y(trial.ms)])),
    svg("path", { class: "record", d: `${steps.join("")}H${frame.right}` }),
    svg("text", { class: "halo", x: frame.right, y: frame.y(view.baselineMs) + 14, "text-anchor": "end" }, "baseline"),
    records.slice(-100).map((trial) =>
      svg("circle", { class: "best", cx: x(trial.at), cy: frame.y(trial.ms), r: 3.5 },
        svg("title", {}, `${showMs(trial.ms)} in trial ${trial.number}`))),
  ]);
}

// Both axes are on log scales.
function energyChart(view) {
  const fastest = view.metered.reduce((a, b) => (b.ms < a.ms ? b : a), view.metered[0]);
  const marked = [
    { name: "baseline", kind: "best", ms: view.baseline_ms, joules: view.baseline_joules, below: false },
    fastest && { ...fastest, name: "fastest", kind: "best", below: false },
    { name: "least energy", kind: "winner", ms: view.best_ms, joules: view.best_joules, below: true },
  ].filter(Boolean);
  const frame = { left: 62, right: 990, top: 8, bottom: 316 };
  const axis = (key, from, to) => {
    const values = [...view.metered, ...marked].map((point) => point[key]), low = least(values) / 1.2, high = most(values) * 1.2;
    return { ticks: logTicks(low, high), at: (value) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low) };
  };
  const x = axis("ms", frame.left, frame.right), y = axis("joules", frame.bottom, frame.top);
  return svg("svg", { viewBox: "0 0 1000 340", role: "img", "aria-label": "Energy against time" },
    y.ticks.map((tick) => [
      svg("line", { class: "grid", x1: frame.left, x2: frame.right, y1: y.at(tick), y2: y.at(tick) }),
      svg("text", { x: frame.left - 6, y: y.at(tick) + 4, "text-anchor": "end" }, showJoules(tick)),
    ]),
    x.ticks.map((tick) => svg("text", { x: x.at(tick), y: frame.bottom + 17, "text-anchor": "middle" }, showMs(tick))),
    dots(view.metered.map((trial) => [x.at(trial.ms), y.at(trial.joules)])),
    marked.map(({ name, kind, ms, joules, below }) => [
      svg("circle", { class: kind, cx: x.at(ms), cy: y.at(joules), r: 5 },
        svg("title", {}, `${name}: ${showJoules(joules)} in ${showMs(ms)}, at ${digits((1000 * joules) / ms)} W`)),
      svg("text", { class: "halo", x: x.at(ms), y: y.at(joules) + (below ? 18 : -10), "text-anchor": "middle" }, name),
    ]));
}

// A knob's values from small to large, with words such as "default" where the job has them.
function levelsOf(knob) {
  const numbers = knob.values.filter((level) => typeof level.value === "number").sort((a, b) => a.value - b.value);
  return knob.values.map((level) => (typeof level.value === "number" ? numbers.shift() : level));
}

function knobChart(view, index) {
  const knob = view.knobs[index], levels = levelsOf(knob), frame = timeFrame(view, 370, 190, `Time by ${knob.name}`);
  const slot = (frame.right - frame.left) / levels.length;
  const centres = new Map(levels.map((level, i) => [level.value, frame.left + slot * (i + 0.5)]));
  const stride = Math.ceil(26 / slot), jitter = (trial) => (((trial.number * 0.618034) % 1) - 0.5) * Math.min(0.6 * slot, 44);
  return fill(frame.element, {}, [
    dots(view.sound.map((trial) => [centres.get(trial.values[index]) + jitter(trial), frame.y(trial.ms)])),
    levels.map((level, i) => {
      const x = centres.get(level.value), won = level.value === view.config[knob.name];
      const facts = `${level.value}: ${showCount(level.trials, "trial")}, ${level.failed} failed, best ${showMs(level.best_ms)}`;
      return [
        i % stride === 0 && frame.caption(x, clip(String(level.value), Math.floor((slot * stride) / 5.4))),
        level.best_ms
          ? svg("circle", { class: won ? "winner" : "best", cx: x, cy: frame.y(level.best_ms), r: won ? 5 : 3.5 }, svg("title", {}, facts))
          : svg("text", { class: "failed", x, y: frame.top + 10, "text-anchor": "middle" }, "×", svg("title", {}, facts)),
      ];
    }),
  ]);
}

// Runs of a knob's values, at most MOST_LEVELS of them.
function bandsOf(knob) {
  const levels = levelsOf(knob), size = Math.ceil(levels.length / MOST_LEVELS), labels = [], index = new Map();
  levels.forEach((level, i) => {
    if (i % size === 0) labels.push(`${level.value}${size > 1 ? "…" : ""}`);
    index.set(level.value, labels.length - 1);
  });
  return { labels, index };
}

function heatMap(view, across, down) {
  const columns = bandsOf(view.knobs[across]), rows = bandsOf(view.knobs[down]);
  const cells = rows.labels.map(() => columns.labels.map(() => ({ trials: 0, ms: Infinity })));
  const cellAt = (x, y) => cells[rows.index.get(y)]?.[columns.index.get(x)];
  for (const trial of view.trials) {
    const cell = cellAt(trial.values[across], trial.values[down]);
    cell.trials++;
    cell.ms = Math.min(cell.ms, trial.ms ?? Infinity);
  }
  const slowest = most(cells.flat().map((cell) => cell.ms).filter(Number.isFinite));
  const winner = cellAt(view.config[view.knobs[across].name], view.config[view.knobs[down].name]);
  const draw = (cell) => {
    if (!Number.isFinite(cell.ms))
      return html("td", { class: cell.trials ? "failed" : "untried", title: cell.trials ? "all failed" : "not tried" }, cell.trials ? "×" : "");
    const heat = 1 - (Math.log(cell.ms / view.fastest) / Math.log(slowest / view.fastest) || 0);
    return html("td", {
      class: cell === winner ? "winner" : null,
      title: `${showCount(cell.trials, "trial")}, best ${showMs(cell.ms)}`,
      style: `background: hsl(${205 + 17 * heat} 75% ${94 - 58 * heat ** 2}%); color: ${heat > 0.74 ? "#fff" : "#14213a"}`,
    }, digits(cell.ms));
  };
  return html("table", { class: "heat" },
    html("tr", {}, html("th"), columns.labels.map((label) => html("th", {}, clip(label, 12)))),
    cells.map((row, i) => html("tr", {}, html("th", {}, clip(rows.labels[i], 12)), row.map(draw))));
}
