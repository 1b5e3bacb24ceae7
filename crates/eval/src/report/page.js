// Fills the page from the report's data. The data holds model output, so it only ever becomes
// text nodes and attribute values, and its names are keys only in Maps.
"use strict";

const TASKS_PER_PAGE = 30;
const FOLD_BEYOND_CHARACTERS = 1500;
const WHOLE_REWARD = 1 - 1e-6;
const OUTCOMES = {
  passed: { word: "Passed", glyph: "✓" },
  failed: { word: "Failed", glyph: "✕" },
  outage: { word: "Not scored", glyph: "–" },
};

const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const trials = data.trials.map((trial, index) => ({ ...trial, index, outcome: outcomeOf(trial) }));
const variants = [...new Set([...data.scores, ...trials].map((item) => item.variant))];

function outcomeOf({ reward }) {
  if (reward == null) return "outage";
  return reward >= WHOLE_REWARD ? "passed" : "failed";
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** An HTML element. Children may be nodes, strings (as text), lists of those, or absent. */
function html(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

// Words and numbers

const numberFormat = (options) => new Intl.NumberFormat("en-US", options).format;
const number = numberFormat({ maximumFractionDigits: 1 });
const whole = numberFormat({ maximumFractionDigits: 0 });
const compact = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });
const percent = numberFormat({ style: "percent", maximumFractionDigits: 1 });
const signed = numberFormat({ signDisplay: "exceptZero", maximumFractionDigits: 1 });
const cents = numberFormat({ style: "currency", currency: "USD" });
const fractions = numberFormat({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });

const dollars = (cost) => (cost >= 0.1 ? cents(cost) : fractions(cost));
const count = (n, noun) => `${number(n)}\u00a0${noun}${n === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const interval = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
const nameOf = (variant) => variant || "default";
const causeOf = (cause) => cause?.replaceAll("_", " ").trim();
const trialName = (trial) => dotted(trial.task_id, trial.variant, `trial ${trial.trial}`);
const variantLabel = (variant) => html("span", { class: "name" }, swatch(variants.indexOf(variant)), nameOf(variant));

function duration(seconds) {
  if (seconds < 1) return `${whole(seconds * 1000)}\u00a0ms`;
  return seconds < 120 ? `${number(seconds)}\u00a0s` : `${number(seconds / 60)}\u00a0min`;
}

// Results and comparisons

function rateCell(label, rate, note) {
  const content = rate
    ? [html("div", { class: "figure" }, percent(rate.value)), html("small", {}, interval(rate))]
    : html("span", { class: "muted" }, "–");
  return html("td", { "data-label": label }, content, note && html("small", {}, note));
}

function usageCell(label, usage, note) {
  if (!usage) return html("td", { "data-label": label, class: "muted" }, "None");
  const spent = dotted(usage.cost > 0 && dollars(usage.cost), `${compact(usage.tokens)}\u00a0tokens`);
  const taken = dotted(count(usage.steps, "step"), duration(usage.seconds));
  return html("td", { "data-label": label }, spent, html("small", {}, taken), note && html("small", {}, note));
}

function failuresCell({ failures, outages }) {
  const item = (n, words, style) => html("li", { class: style }, html("strong", {}, whole(n)), words);
  const items = Object.entries(failures).sort((a, b) => b[1] - a[1]).map(([cause, n]) => item(n, causeOf(cause), ""));
  if (outages > 0) items.push(item(outages, `provider outage${outages === 1 ? "" : "s"}`, "muted"));
  const content = items.length ? html("ul", { class: "causes" }, items) : html("span", { class: "muted" }, "None");
  return html("td", { "data-label": "Failures" }, content);
}

function scoreRow(score) {
  // One k serves the whole column, or a variant with fewer trials would look more reliable.
  const k = Math.min(...data.scores.map(({ pass_hat }) => pass_hat.length).filter((length) => length > 1));
  const highest = score.pass_hat[k - 1];
  const once = score.pass_at.find((rate) => rate.k === highest?.k);
  const size = dotted(count(score.tasks, "task"), count(score.trials, "trial"));
  const cached = score.cache_hit_rate != null && `${percent(score.cache_hit_rate)} cache hits`;
  return html("tr", {},
    html("th", { scope: "row" }, variantLabel(score.variant), html("small", {}, size)),
    rateCell("pass^1", score.pass_hat[0]),
    rateCell("pass^k", highest, highest && dotted(`k = ${highest.k}`, once && `pass@${once.k} ${percent(once.value)}`)),
    usageCell("Per attempt", score.per_attempt, cached),
    usageCell("Per completed task", score.per_completed),
    failuresCell(score));
}

function comparisonItem({ first, second, tasks, difference, low, high, p_value, is_noise, broke, fixed }) {
  const [a, b] = [first, second].map((variant) => html("strong", {}, nameOf(variant)));
  const gap = `${count(Math.abs(difference) * 100, "point")} ${difference > 0 ? "above" : "below"}`;
  const verdict = is_noise ? ", which is within noise: this run cannot tell them apart." : ", which is more than noise.";
  const claim = difference === 0 ? [b, " and ", a, " score the same."] : [b, ` scores ${gap} `, a, verdict];
  const evidence = dotted(
    `pass^1 on ${count(tasks, "task")}`,
    `95% interval ${signed(low * 100)} to ${signed(high * 100)} points`,
    p_value < 0.001 ? "p\u00a0<\u00a00.001" : `p\u00a0=\u00a0${p_value.toFixed(3)}`);
  const listed = (label, ids) => ids.length > 0 && html("small", {}, `${label}: ${ids.join(", ")}`);
  return html("li", { class: is_noise ? "noise" : "" }, claim, html("small", {}, evidence),
    listed("Broke", broke), listed("Fixed", fixed));
}

// Charts

const RATE_AXIS = { max: 1, format: percent };

function ratePoint(score, rate, x, note) {
  const tip = dotted(nameOf(score.variant), `pass^${rate.k} ${percent(rate.value)} (${interval(rate)})`, note);
  return { x, y: rate.value, low: rate.low, high: rate.high, tip };
}

function scoreSeries(scores, pointsOf) {
  return scores.map((score) => ({ index: variants.indexOf(score.variant), points: pointsOf(score) }));
}

function passChart() {
  const series = scoreSeries(data.scores, (score) => score.pass_hat.map((rate) => ratePoint(score, rate, rate.k)));
  const x = { title: "k, trials that must all succeed", format: whole, isCount: true };
  return chart({ label: "pass^k against k", x, y: RATE_AXIS, series, dodge: true });
}

function costChart() {
  const scores = data.scores.filter((score) => score.per_attempt && score.pass_hat.length);
  // A variant without a price would look free, so dollars need every variant to have one.
  const [key, x] = scores.every((score) => score.per_attempt.cost > 0)
    ? ["cost", { title: "US dollars per attempt", format: dollars }]
    : ["tokens", { title: "Tokens per attempt", format: compact }];
  const series = scoreSeries(scores, (score) => {
    const spent = score.per_attempt[key];
    return [ratePoint(score, score.pass_hat[0], spent, x.format(spent))];
  });
  return chart({ label: `pass^1 against ${x.title}`, x, y: RATE_AXIS, series });
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The median context at each step, with a line for each variant among `shown`. */
function contextChart(shown) {
  const series = [...groupBy(shown, (trial) => trial.variant)].map(([variant, group]) => {
    const steps = [];
    for (const trial of group) trial.context?.forEach((tokens, at) => (steps[at] ??= []).push(tokens));
    const points = steps.map((sizes, at) => {
      const y = median(sizes);
      const sample = shown.length > 1 && count(sizes.length, "trial");
      return { x: at + 1, y, tip: dotted(variant, `Step ${at + 1}: ${whole(y)} tokens`, sample) };
    });
    return { index: variants.indexOf(variant), points };
  });
  const title = shown.some((trial) => trial.context_is_estimate) ? "Step (token counts are estimates)" : "Step";
  const x = { title, format: whole, isCount: true };
  return chart({ label: "Tokens read at each step", x, y: { format: compact }, series });
}

// One trial

function traceEntry({ kind, label, text }) {
  const isFolded = kind === "system" || (kind !== "answer" && text.length > FOLD_BEYOND_CHARACTERS);
  const preview = html("span", { class: "preview" }, text.slice(0, 200));
  const summary = html("summary", {}, html("strong", {}, kind), label.toLowerCase() !== kind && label, preview);
  const entry = html("details", { "data-kind": kind }, summary, html("pre", {}, text));
  entry.open = !isFolded;
  return entry;
}

function traceView(trace) {
  if (!trace) return html("p", { class: "note" }, "Not available, or left out to keep this page small.");
  return html("div", { class: "trace" }, trace.map((entry, at) => {
    const startsStep = entry.step > 0 && entry.step !== trace[at - 1]?.step;
    return [startsStep && html("h3", { class: "step" }, `Step ${entry.step}`), traceEntry(entry)];
  }));
}

function trialView(trial) {
  const totals = [
    ["Steps", trial.steps, whole],
    ["Tokens", trial.tokens, whole],
    ["Time", trial.seconds, duration],
    ["Cost", trial.cost || null, dollars],
  ].filter(([, value]) => value != null).map(([name, value, format]) =>
    html("div", {}, html("dt", {}, name), html("dd", { class: "figure" }, format(value))));
  const note = html("p", { class: "note" }, "Tokens read at each step.");
  return html("div", {},
    html("dl", { class: "totals" }, totals),
    trial.context?.length > 0 && html("section", {}, html("h2", {}, "Context growth"), note, contextChart([trial])),
    html("section", {}, html("h2", {}, "Trace"), traceView(trial.trace)));
}

function verdictView({ outcome, reward, cause, detail }) {
  const partial = reward > 0 && reward < WHOLE_REWARD && `reward ${percent(reward)}`;
  const words = dotted(OUTCOMES[outcome].word, causeOf(cause), partial);
  return html("p", { class: `verdict ${outcome}` }, html("strong", {}, words), detail && `\n${detail}`);
}

/** Opens the trial that the URL names as `#trial=N`, where N counts the data's trials from 0. */
function followFragment() {
  const dialog = find("#trial");
  const trial = trials[Number(/^#trial=(\d+)$/.exec(location.hash)?.[1])];
  if (!trial) return dialog.close();
  find("#trial-title").textContent = trialName(trial);
  find("#trial-body").replaceChildren(verdictView(trial), trialView(trial));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function setUpDialog() {
  const dialog = find("#trial");
  dialog.addEventListener("mousedown", (event) => {
    if (event.clientX >= dialog.getBoundingClientRect().left) return;
    event.preventDefault();
    dialog.close();
  });
  dialog.addEventListener("close", () => {
    if (!dialog.open) history.replaceState(null, "", location.href.split("#")[0]);
  });
  addEventListener("hashchange", followFragment);
  followFragment();
}

// The grid of trials

function trialButton(trial) {
  const { word, glyph } = OUTCOMES[trial.outcome];
  const title = dotted(trialName(trial), word, causeOf(trial.cause));
  const attributes = { type: "button", class: `cell ${trial.outcome}`, title, "aria-label": title, tabindex: -1 };
  const button = html("button", attributes, glyph);
  button.addEventListener("click", () => (location.hash = `trial=${trial.index}`));
  return button;
}

function taskRow([task, group]) {
  const byVariant = groupBy(group.toSorted((a, b) => a.trial - b.trial), (trial) => trial.variant);
  return html("tr", {}, html("th", { scope: "row" }, task), variants.map((variant) =>
    html("td", {}, html("div", { class: "cells" }, byVariant.get(variant)?.map(trialButton)))));
}

function passesFilters([task, group]) {
  const has = (outcome) => group.some((trial) => trial.outcome === outcome);
  const kinds = { all: true, failing: has("failed"), mixed: has("failed") && has("passed"), outage: has("outage") };
  const query = causeOf(find("#search").value).toLowerCase();
  const matches = (text) => causeOf(text)?.toLowerCase().includes(query);
  return kinds[find("#show").value] && (matches(task) || group.some((trial) => matches(trial.cause)));
}

/** The grid is one tab stop, and the arrow keys move within it. */
function setUpGridKeys(body) {
  const buttonsOf = (row) => [...(row?.querySelectorAll("button") ?? [])];
  body.addEventListener("focusin", ({ target }) => {
    body.querySelector("[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
  });
  body.addEventListener("keydown", (event) => {
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
    event.preventDefault();
    const row = event.target.closest("tr");
    const at = buttonsOf(row).indexOf(event.target);
    const [buttons, to] = {
      ArrowLeft: [buttonsOf(row), at - 1],
      ArrowRight: [buttonsOf(row), at + 1],
      ArrowUp: [buttonsOf(row.previousElementSibling), at],
      ArrowDown: [buttonsOf(row.nextElementSibling), at],
    }[event.key];
    buttons[Math.min(to, buttons.length - 1)]?.focus();
  });
}

function setUpGrid(tasks) {
  const body = find("#grid tbody");
  let start = 0;
  const showFrom = (first) => {
    start = first;
    const matching = tasks.filter(passesFilters);
    const shown = matching.slice(start, start + TASKS_PER_PAGE);
    const end = start + shown.length;
    body.replaceChildren(...shown.map(taskRow));
    body.querySelector("button")?.setAttribute("tabindex", 0);
    find("#range").textContent = shown.length
      ? `Tasks ${whole(start + 1)} to ${whole(end)} of ${whole(matching.length)}`
      : "No task matches.";
    find("#earlier").disabled = start === 0;
    find("#later").disabled = end === matching.length;
    find("#earlier").hidden = find("#later").hidden = matching.length <= TASKS_PER_PAGE;
  };
  const headings = ["Task", ...variants.map(variantLabel)].map((name) => html("th", { scope: "col" }, name));
  find("#grid thead").append(html("tr", {}, headings));
  find("#search").addEventListener("input", () => showFrom(0));
  find("#show").addEventListener("change", () => showFrom(0));
  find("#earlier").addEventListener("click", () => showFrom(start - TASKS_PER_PAGE));
  find("#later").addEventListener("click", () => showFrom(start + TASKS_PER_PAGE));
  setUpGridKeys(body);
  showFrom(0);
}

// The page

function showEvaluation() {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const tasks = [...groupBy(trials, (trial) => trial.task_id)].sort(([a], [b]) => byName(a, b));
  find("#summary").textContent = dotted(
    variants.length > 1 && count(variants.length, "variant"), count(tasks.length, "task"), count(trials.length, "trial"));
  find("#scores tbody").append(...data.scores.map(scoreRow));
  find("#comparisons ul").append(...data.comparisons.map(comparisonItem));
  find("#comparisons").hidden = data.comparisons.length === 0;
  find("#pass-chart").append(passChart());
  find("#cost-chart").append(costChart());
  find("#context-chart").append(contextChart(trials));
  find("#legend").append(...variants.map((variant) => html("li", {}, variantLabel(variant))));
  find("#legend").hidden = variants.length < 2;
  find("#evaluation").hidden = false;
  setUpGrid(tasks);
  setUpDialog();
}

function showTranscript(trial) {
  find("#summary").textContent = dotted(causeOf(trial.cause), trial.detail);
  find("#transcript").append(trialView(trial));
  find("#transcript").hidden = false;
}

document.title = dotted(data.title, "yoke report");
find("#title").textContent = data.title;
if (data.scores.length === 0 && trials.length === 1) showTranscript(trials[0]);
else showEvaluation();
