// Reads the data, and draws the page again whenever the reader changes a control.

import { drawRanking, drawRegisters, drawTreemap } from "./charts.js";
import { cards, findings } from "./summary.js";
import { byAxis, family, KINDS, label, select, shortLabel, total } from "./sums.js";
import { button, byId, counted, duration, element, size, userText } from "./text.js";
import { VIEWS } from "./views.js";

/** @import { Entry, Report } from "./report" */
/** @import { Measure } from "./charts.js" */
/** @import { Filter } from "./sums.js" */

/** @type {Report} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @type {[Measure, Measure]} */
const MEASURES = [
  { title: "Archive bytes", of: (sum) => sum.bytes, format: size },
  { title: "Bake time", of: (sum) => sum.seconds, format: duration },
];

/** @type {Filter} */
const NO_FILTER = { text: "", stage: "", only: "All variants", entry: null };

const state = { filter: NO_FILTER, view: "Shaders", measure: MEASURES[0] };
const textBox = /** @type {HTMLInputElement} */ (byId("search"));
const stageMenu = /** @type {HTMLSelectElement} */ (byId("stage"));
const kindMenu = /** @type {HTMLSelectElement} */ (byId("only"));

/** @param {Partial<Filter>} change */
function refine(change, view = state.view) {
  Object.assign(state, { filter: { ...state.filter, ...change }, view });
  for (const { order } of Object.values(VIEWS)) order.page = 0;
  drawAll();
}

/**
 * Draws a row of buttons once, so that the one that was pressed keeps the keyboard's focus.
 * @param {string} id
 * @param {string[]} titles
 * @param {(title: string) => void} choose
 */
function addChoices(id, titles, choose) {
  byId(id).append(...titles.map((title) => button("", () => choose(title), title)));
}

/**
 * @param {string} id
 * @param {string} title
 */
function markChoice(id, title) {
  for (const each of byId(id).children) each.ariaPressed = String(each.textContent === title);
}

function drawAll() {
  const { filter, view, measure } = state;
  const shown = select(data.entries, filter);
  const axes = byAxis(shown);
  const chooseEntry = (/** @type {Entry} */ entry) => refine({ entry }, "Variants");
  const search = (/** @type {string} */ text) =>
    refine({ text }, text.includes("=") ? "Variants" : "Values");

  if (textBox.value !== filter.text) textBox.value = filter.text;
  [stageMenu.value, kindMenu.value] = [filter.stage, filter.only];
  const clear = () => refine({ entry: null }, "Shaders");
  const chosen = filter.entry && button("chosen", clear, userText(label(filter.entry)), " ✕");
  byId("chosen").replaceChildren(chosen ?? "");
  const variants = counted(
    total(shown, ({ sum }) => sum.variants),
    "variant",
  );
  const amounts = MEASURES.map(({ of, format }) => format(total(shown, ({ sum }) => of(sum))));
  byId("matches").textContent = [variants, ...amounts].join(" · ");
  markChoice("measures", measure.title);
  markChoice("views", view);

  const whole = total(shown, ({ sum }) => measure.of(sum));
  drawTreemap(byId("treemap"), shown, measure, chooseEntry);
  const ranked = axes.length
    ? axes.map(({ name, sum }) => ({ name, sum, choose: () => search(name) }))
    : shown.map(({ entry, sum }) => ({
        name: shortLabel(entry),
        sum,
        choose: () => chooseEntry(entry),
      }));
  byId("ranked").textContent = axes.length ? "What each axis adds" : "The dearest entry points";
  drawRanking(byId("ranking"), ranked, measure, whole);
  if (data.gpu) drawRegisters(byId("registers"), shown);
  const table = VIEWS[view];
  table?.draw(byId("table"), { report: data, shown, axes, chooseEntry, search }, table.order);
}

function addControls() {
  const stages = [...new Set(data.entries.flatMap(({ stage }) => stage ?? []))];
  stageMenu.append(new Option("All stages", ""), ...stages.map((stage) => new Option(stage)));
  for (const name of new Set(stages.map(family))) {
    const dot = element("i", "dot");
    dot.dataset.family = name;
    byId("legend").append(element("span", "", dot, name));
  }
  for (const [title, isOfKind] of Object.entries(KINDS)) {
    if (data.entries.some(({ variants }) => variants.some(isOfKind)))
      kindMenu.add(new Option(title));
  }
  textBox.addEventListener("input", () => refine({ text: textBox.value }));
  stageMenu.addEventListener("change", () => refine({ stage: stageMenu.value }));
  kindMenu.addEventListener("change", () => refine({ only: kindMenu.value }));
  addChoices(
    "measures",
    MEASURES.map(({ title }) => title),
    (title) => {
      state.measure = MEASURES.find((measure) => measure.title === title) ?? state.measure;
      drawAll();
    },
  );
  const views = Object.keys(VIEWS).filter((title) => VIEWS[title]?.applies?.(data) ?? true);
  addChoices("views", views, (title) => refine({}, title));
}

const everything = select(data.entries, NO_FILTER);
document.title = `${data.project} · shader report`;
byId("project").append(userText(data.project));
byId("device").textContent = data.gpu?.device ?? "";
byId("gpu").hidden = data.gpu === null;
byId("cards").append(...cards(data, everything));
byId("findings").append(
  ...findings(data, everything, (view, filter) => refine({ ...NO_FILTER, ...filter }, view)),
);
addControls();
drawAll();
