// Plots, drawn by Chart.js. It is fetched when a page first needs it.

import {h} from './dom.js';
import {fetchCode, redraw} from './live.js';
import {clockWithSeconds, counted, day, number, timeMarks, timeStep} from './words.js';

/** @typedef {import('chart.js').ChartConfiguration<any, any>} Configuration */
/** @typedef {{inWords: (value: number) => string, kind?: 'bytes' | 'seconds' | 'count'}} Unit */

const LIBRARY_ADDRESS = '/assets/chart.js';

/** @type {typeof import('chart.js').Chart | undefined} */
let Library;
let isAskedFor = false;

function fetchLibrary() {
  if (isAskedFor) return;
  isAskedFor = true;
  fetchCode(async () => {
    await import(LIBRARY_ADDRESS);
    Library = Reflect.get(window, 'Chart');
  });
}

addEventListener('themechange', redraw);

/**
 * A canvas knows no CSS variables.
 * @param {string} variable
 */
const colour = (variable) => getComputedStyle(document.documentElement).getPropertyValue(variable).trim();

/** @type {WeakMap<HTMLCanvasElement, string>} */
const shown = new WeakMap();

/** @param {HTMLCanvasElement} canvas @param {Configuration} configuration */
function draw(canvas, configuration) {
  if (!Library) {
    fetchLibrary();
    return;
  }
  const content = JSON.stringify(configuration);
  if (shown.get(canvas) === content) return;
  shown.set(canvas, content);
  Library.defaults.font.family = getComputedStyle(canvas).fontFamily;
  const chart = Library.getChart(canvas);
  if (chart) Object.assign(chart, {data: configuration.data, options: configuration.options}).update();
  else new Library(canvas, configuration);
}

/** @param {string} summary for those who cannot see it @param {Configuration} configuration */
function plot(summary, configuration) {
  return h('div.plot', h('canvas', {
    role: 'img',
    'aria-label': summary,
    drawn: (canvas) => draw(canvas, configuration),
    dropped: (canvas) => Library?.getChart(canvas)?.destroy(),
  }));
}

/**
 * From 0, in steps that are round in the unit.
 * @param {Unit} unit @param {number} most
 */
function amountAxis({inWords, kind}, most) {
  const steps = {bytes: 2 ** Math.max(0, Math.ceil(Math.log2(most / 4))), seconds: timeStep(most, 4), count: undefined};
  return {
    beginAtZero: true,
    grid: {color: colour('--line'), drawBorder: false, drawTicks: false},
    ticks: {
      color: colour('--muted'), padding: 8, maxTicksLimit: 6, stepSize: kind && steps[kind],
      precision: kind === 'count' ? 0 : undefined, callback: inWords,
    },
  };
}

/** @param {object} scales @param {object} tooltip */
function options(scales, tooltip) {
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: {mode: 'index', intersect: false},
    plugins: {
      legend: {display: false},
      tooltip: {
        backgroundColor: colour('--text'), titleColor: colour('--surface'), bodyColor: colour('--surface'),
        padding: 8, boxPadding: 4, boxWidth: 8, boxHeight: 8, usePointStyle: true, ...tooltip,
      },
    },
    scales,
  };
}

/** @typedef {{label: string, colour: string, values: (number | null)[], isLimit?: boolean}} Series */

/** @param {string} summary @param {number[]} times @param {Series[]} series @param {Unit} unit */
export function linePlot(summary, times, series, unit) {
  const [from, to] = [times[0], times[times.length - 1]];
  const marks = timeMarks(from, to, 5);
  const most = Math.max(...series.flatMap(({values}) => values.map(Number)));
  const datasets = series.map(({label, colour: variable, values, isLimit}) => ({
    label,
    data: values.map((y, index) => ({x: times[index], y})),
    borderColor: colour(variable),
    backgroundColor: `${colour(variable)}22`,
    pointBackgroundColor: colour(variable),
    borderWidth: isLimit ? 1.25 : 1.75,
    borderDash: isLimit ? [5, 4] : [],
    fill: !isLimit,
    pointRadius: 0,
    pointHoverRadius: isLimit ? 0 : 3,
    clip: 4,
  }));
  const x = {
    type: 'linear', min: from, max: to,
    grid: {display: false, borderColor: colour('--line')},
    afterBuildTicks: (/** @type {any} */ axis) => (axis.ticks = marks.map(({time}) => ({value: time}))),
    ticks: {
      color: colour('--muted'), maxRotation: 0,
      callback: (/** @type {number} */ value) => marks.find(({time}) => time === value)?.label,
    },
  };
  const callbacks = {
    title: (/** @type {any[]} */ [{parsed}]) => `${day(parsed.x)} ${clockWithSeconds(parsed.x)}`,
    label: (/** @type {any} */ {dataset, parsed}) => `${dataset.label}: ${unit.inWords(parsed.y ?? 0)}`,
  };
  return plot(summary, {type: 'line', data: {datasets}, options: options({x, y: amountAxis(unit, most)}, {callbacks})});
}

/**
 * Several series are stacked.
 * @param {string} summary @param {string[]} labels @param {Series[]} series @param {Unit} unit
 */
export function barPlot(summary, labels, series, unit) {
  const most = Math.max(...labels.map((_, index) => series.reduce((sum, {values}) => sum + Number(values[index]), 0)));
  const datasets = series.map(({label, colour: variable, values}) => ({
    label, data: values, backgroundColor: colour(variable), borderRadius: 2, maxBarThickness: 64,
    categoryPercentage: 0.9, barPercentage: 0.9,
  }));
  const x = {
    stacked: true,
    grid: {display: false, borderColor: colour('--line')},
    ticks: {color: colour('--muted'), maxRotation: 0, autoSkipPadding: 16},
  };
  const tooltip = {
    filter: (/** @type {any} */ {parsed}) => parsed.y > 0,
    callbacks: {label: (/** @type {any} */ {dataset, parsed}) => `${dataset.label}: ${unit.inWords(parsed.y)}`},
  };
  const y = {...amountAxis(unit, most), stacked: true};
  return plot(summary, {type: 'bar', data: {labels, datasets}, options: options({x, y}, tooltip)});
}

/**
 * How many jobs used how much. A dashed line marks the request, unless that would squeeze the rest out of sight.
 * @param {string} summary @param {Bin[]} bins @param {number | undefined} requested @param {string} variable
 * @param {Unit} unit
 */
export function histogramPlot(summary, bins, requested, variable, unit) {
  const [end, tallest] = [bins[bins.length - 1].to, Math.max(...bins.map(({jobs}) => jobs))];
  const mark = requested && requested <= 50 * end ? requested : 0;
  // The point in the middle of each bin's top is the one that the pointer finds.
  const outline = bins.flatMap(({from, to, jobs}) =>
    [[from, 0], [from, jobs], [(from + to) / 2, jobs], [to, jobs], [to, 0]]);
  const binAt = (/** @type {number} */ point) => bins[Math.floor(point / 5)];
  const points = (/** @type {number[][]} */ pairs) => pairs.map(([x, y]) => ({x, y}));
  const markLine = mark ? [[mark, 0], [mark, tallest]] : [];
  const ink = colour(variable);
  const plain = {pointRadius: 0, pointHoverRadius: 0, borderWidth: 1.25};
  const datasets = [
    {...plain, data: points(outline), fill: true, borderColor: ink, backgroundColor: `${ink}77`},
    {...plain, data: points(markLine), borderColor: colour('--muted'), borderDash: [5, 4]},
  ];
  const most = Math.max(end, mark);
  const x = {...amountAxis(unit, most), type: 'linear', max: 1.04 * most, grid: {display: false}};
  Object.assign(x.ticks, {maxRotation: 0, includeBounds: false, padding: 0});
  const tooltip = {
    displayColors: false,
    filter: (/** @type {any} */ {datasetIndex, dataIndex}) => datasetIndex === 0 && binAt(dataIndex).jobs > 0,
    callbacks: {
      title: (/** @type {any[]} */ items) =>
        items.map(({dataIndex}) => binAt(dataIndex)).map(({from, to}) => [from, to].map(unit.inWords).join(' to ')),
      label: (/** @type {any} */ {dataIndex}) => counted(binAt(dataIndex).jobs, 'job'),
    },
  };
  const y = amountAxis({inWords: number, kind: 'count'}, tallest);
  return plot(summary, {type: 'line', data: {datasets}, options: options({x, y}, tooltip)});
}

/** @param {string} title @param {import('./dom.js').Child} figures @param {import('./dom.js').Child} content */
export function figure(title, figures, content) {
  return h('figure', {key: title}, h('figcaption', h('strong', title), ' ', h('span.muted', figures)), content);
}
