// Uses three of bake's reports in Chromium as a reader would, for `cargo xtask judge report`.
//
// node check.cjs FULL.html ODD.html LARGE.html SCREENSHOT.png

const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @import { Browser, Page } from "playwright-core" */
/** @import { Report } from "../../../baker/src/costs/page/report" */

/** They keep the browser itself off the network. */
const FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];

/**
 * Any error, dialog, breach of the policy or request but for the page itself fails the check.
 * @param {Browser} browser
 * @param {string} file
 * @param {(page: Page, report: Report) => Promise<void>} use
 */
async function reading(browser, file, use) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, offline: true });
  const address = pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url() === address || faults.push(request.url()));
  await page.goto(address);
  assert.deepEqual(faults, []);
  await use(page, JSON.parse((await page.locator("#data").textContent()) ?? ""));
  assert.deepEqual(faults, []);
  await page.close();
}

/**
 * The cells under a heading, on the table's first page.
 * @param {Page} page
 * @param {string} title
 */
async function column(page, title) {
  const at = (await page.locator("th").allTextContents()).indexOf(title);
  assert.notEqual(at, -1, title);
  return page.locator(`td:nth-child(${at + 1})`).allTextContents();
}

/**
 * @param {Page} page
 * @param {string} holder
 * @param {string} name
 */
function press(page, holder, name) {
  return page.locator(holder).getByRole("button", { name, exact: true }).click();
}

/**
 * @param {Page} page
 * @param {number} expected
 */
async function expectMatches(page, expected) {
  const text = (await page.locator("#matches").textContent()) ?? "";
  assert.ok(expected > 0);
  assert.equal(text.split(" ")[0], expected.toLocaleString("en"));
}

/**
 * @param {Page} page
 * @param {Report} report
 */
async function namesStayText(page, { entries }) {
  const names = entries.map(({ name, entry }) => `${name}:${entry}`);
  assert.ok(names.some((name) => name.includes("</script>") && name.includes("\u2028")));
  assert.deepEqual((await page.locator("td .name").allTextContents()).sort(), names.sort());
  const views = await page.locator("#views button").allTextContents();
  assert.deepEqual(views, ["Shaders", "Axes", "Values", "Variants", "Growth", "Budgets"]);
  for (const view of views) {
    await press(page, "#views", view);
    for (const heading of await page.locator("th").allTextContents())
      await press(page, "thead", heading);
    assert.equal(await page.locator("img, iframe, a, [onerror]").count(), 0, view);
    assert.equal(await page.locator("script").count(), 2, view);
    assert.doesNotMatch(
      await page.locator("body").innerText(),
      /NaN|undefined|null|Infinity/,
      view,
    );
  }
  await press(page, "#views", "Values");
  const pairs = entries.flatMap(({ axes }) =>
    axes.flatMap(({ name, values }) => values.map((value) => `${name}=${value}`)),
  );
  assert.deepEqual((await column(page, "Value")).sort(), [...new Set(pairs)].sort());
}

/**
 * @param {Page} page
 * @param {Report} report
 */
async function sortsAndFilters(page, { entries }) {
  const variants = entries.flatMap((entry) => entry.variants);
  await press(page, "#views", "Variants");
  const registers = variants.flatMap(({ gpu }) => gpu?.registers ?? []).sort((a, b) => b - a);
  for (const expected of [registers, registers.toReversed()]) {
    await press(page, "thead", "Registers");
    assert.deepEqual((await column(page, "Registers")).map(Number), expected.slice(0, 100));
  }
  await press(page, ".pages", "Next");
  const second = registers.toReversed().slice(100, 200);
  assert.deepEqual((await column(page, "Registers")).slice(0, second.length).map(Number), second);

  const surface = entries.find(({ name }) => name === "surface");
  assert.ok(surface);
  const at = surface.axes.findIndex(({ name }) => name === "SHADOWS");
  await page.locator("#search").fill("SURF shadows=1");
  await expectMatches(page, surface.variants.filter(({ choices }) => choices[at] === 1).length);
  await page.locator("#search").fill("no such shader");
  assert.equal(await page.locator("tbody tr, .tile").count(), 0);
  await page.locator("#findings button", { hasText: "never used" }).click();
  await expectMatches(page, variants.filter(({ unused }) => unused).length);
  await page.locator("#only").selectOption("All variants");

  const whole = entries.flatMap((entry) => entry.variants).reduce((sum, it) => sum + it.bytes, 0);
  const share = surface.variants.reduce((sum, variant) => sum + variant.bytes, 0) / whole;
  const tile = page.locator(".tile[title^='surface:']");
  const [part, all] = [await tile.boundingBox(), await page.locator("#treemap").boundingBox()];
  assert.ok(part && all);
  assert.ok(Math.abs((part.width * part.height) / (all.width * all.height) - share) < 0.01);
  await tile.click();
  await expectMatches(page, surface.variants.length);
  assert.equal(
    await page.locator(".tile").count(),
    surface.variants.filter(({ bytes }) => bytes > 0).length,
  );
}

/**
 * Prints how long the page takes, beside the time to parse its data, which no page can avoid.
 * @param {Page} page
 * @param {Report} report
 */
async function timeActions(page, report) {
  assert.ok(report.outputs >= 100_000);
  await page.reload();
  const times = await page.evaluate(async () => {
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    await painted();
    const times = new Map([["open", performance.now()]]);
    const time = async (/** @type {string} */ name, /** @type {() => void} */ act) => {
      const start = performance.now();
      act();
      await painted();
      times.set(name, performance.now() - start);
    };
    const click = (/** @type {string} */ selector, /** @type {string} */ text) => {
      const all = [...document.querySelectorAll(selector)];
      /** @type {HTMLElement} */ (all.find((it) => it.textContent === text)).click();
    };
    await time("list the variants", () => click("#views button", "Variants"));
    await time("sort them by time", () => click("th button", "Time"));
    await time("sort them by name", () => click("th button", "Entry point"));
    await time("turn a page", () => click(".pages button", "Next"));
    await time("filter", () => {
      const box = /** @type {HTMLInputElement} */ (document.getElementById("search"));
      box.value = "A=3";
      box.dispatchEvent(new Event("input"));
    });
    await time("parse", () => JSON.parse(document.getElementById("data")?.textContent ?? ""));
    return Object.fromEntries(times);
  });
  await expectMatches(page, report.outputs / 10);
  assert.ok((await page.locator("*").count()) < 5000, "the page draws only what can be seen");
  console.log(`${report.outputs} outputs in Chromium`);
  for (const [name, time] of Object.entries(times)) {
    const ratio = (time / (times.parse ?? 1)).toFixed(1);
    console.log(
      `  ${name.padEnd(18)} ${time.toFixed(0).padStart(5)} ms ${ratio.padStart(5)} × parse`,
    );
  }
}

async function main() {
  const [full, odd, large, screenshot] = process.argv.slice(2);
  assert.ok(full && odd && large && screenshot, "give three reports and a file for the screenshot");
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: FLAGS });
  try {
    await reading(
      browser,
      full,
      async (page) => void (await page.screenshot({ path: screenshot, caret: "initial" })),
    );
    await reading(browser, odd, namesStayText);
    await reading(browser, full, sortsAndFilters);
    await reading(browser, large, timeActions);
  } finally {
    await browser.close();
  }
}

main();
