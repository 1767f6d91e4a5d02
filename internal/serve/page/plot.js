// Draws a field of an output's recent results, one step for each result. Their times
// would not do for an axis, since a whole file arrives in one instant.
import { svg } from './dom.js';
import { plottedField } from './poll.js';
import { state } from './state.js';
import { empty, plural, timeOfDay } from './widgets.js';

const margin = { left: 84, right: 16, top: 12, bottom: 26 };
const mostDots = 150;

// ticksFor returns round numbers that span the values.
function ticksFor(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = most / 4 - least / 4 || Math.abs(most) / 4 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  const first = Math.floor(least / step);
  const count = Math.min(Math.max(Math.ceil(most / step) - first, 1), 10);
  return Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
}

const spell = value => (Math.abs(value) >= 1e9 ? value.toExponential(3) : String(Number(value.toPrecision(9))));

export function plotView() {
  const { points } = state;
  if (points.length === 0) return empty('No recent result of this output has a number to plot.');
  const { clientWidth: width, clientHeight: height } = document.getElementById('watched');
  const ticks = ticksFor(points.map(point => point.value));
  const right = width - margin.right;
  const x = i => margin.left + ((right - margin.left) * (points.length > 1 ? i / (points.length - 1) : 0.5));
  const y = value => height - margin.bottom - (height - margin.bottom - margin.top) * ((value - ticks[0]) / (ticks.at(-1) - ticks[0]) || 0);
  const caption = `${plottedField()} in the last ${plural(points.length, 'result')}; latest ${points.at(-1).value}`;
  const below = (at, anchor, text) => svg('text', { x: at, y: height - 8, 'text-anchor': anchor }, text);
  return svg('svg', { id: 'plot', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': caption },
    svg('g', {}, ticks.map(tick => [
      svg('path', { class: 'rule', d: `M${margin.left},${y(tick)}H${right}` }),
      svg('text', { x: margin.left - 8, y: y(tick) + 4, 'text-anchor': 'end' }, spell(tick)),
    ])),
    below(margin.left, 'start', timeOfDay(points[0].at)), below((margin.left + right) / 2, 'middle', caption), below(right, 'end', timeOfDay(points.at(-1).at)),
    svg('polyline', { points: points.map((point, i) => `${x(i)},${y(point.value)}`).join(' ') }),
    points.length <= mostDots && points.map((point, i) =>
      svg('circle', { cx: x(i), cy: y(point.value), r: 3 }, svg('title', {}, `${point.value} at ${timeOfDay(point.at)}`))));
}
