// A sweep's times or rates against one of its axes, with a line for each variant.

const MOST_LINES = 8;
const HUES = [212, 28, 140, 330, 265, 180, 55, 0];

function speedupOf({name, rank}) {
  if (!rank?.speedup) return '';
  if (rank.baseline === name) return 'baseline';
  const interval = plusOrMinus(rank.speedup_high / rank.speedup - 1);
  const suffix = {loop: ' in a loop', span: ' by span'}[rank.metric] ?? '';
  return `${rank.speedup.toPrecision(3)}x ${interval}${suffix}`;
}

// `roof(row)` is the best that the card allows.
const roofShare = row => row.roof?.share;
const rateOf = (title, key, unit) => ({
  title,
  units: siUnits(unit),
  of: row => perSecond(row, key) || undefined,
  roof: row => perSecond(row, key) / roofShare(row),
  format: value => si(value, unit),
});
const QUANTITIES = [
  rateOf('Compute', 'flops', 'FLOP/s'),
  rateOf('Memory', 'bytes_accessed', 'B/s'),
  {
    title: 'Time',
    units: TIME_UNITS,
    of: row => withWriteBack(row.time),
    roof: row => withWriteBack(row.time) * roofShare(row),
    format: duration
  },
  {
    title: 'Loop',
    units: TIME_UNITS,
    of: row => row.workload.kind === 'callback' ? row.time.loop_ns : undefined,
    format: duration
  },
  {title: 'Speed-up', of: row => row.rank.speedup, format: value => `${value.toPrecision(3)}x`},
];

// Numbers that grow by factors lie on a logarithmic scale, and words in the order in which they came.
function sweepAxis(words, label) {
  const numbers = words.map(Number);
  const isNumeric = words.every(word => word !== '') && numbers.every(Number.isFinite);
  const [low, high] = extent(numbers);
  const byFactors = low > 0 && high >= 4 * numbers.toSorted((a, b) => a - b)[(numbers.length - 1) >> 1];
  const place = word => !isNumeric ? words.indexOf(word) : byFactors ? Math.log(Number(word)) : Number(word);
  const [first, last] = extent(words.map(place));
  const share = value => last > first ? 0.03 + 0.94 * (value - first) / (last - first) : 0.5;
  const ticks = [];
  for (const word of words.toSorted((a, b) => place(a) - place(b))) {
    const room = ticks.length ? share(place(word)) - share(ticks.at(-1)[0]) : 1;
    if (room > 0.008 * (word.length + 1)) ticks.push([place(word), word]);
  }
  return {label, share, ticks, place};
}

function sweepFigure({sweep, axis}, slice, all, quantity) {
  const rowsOf = line => line.rows.map(index => all[index]);
  const merit = line => rowsOf(line).reduce((sum, row) => sum + 1 / row.rank.place, line.is_baseline ? 1e9 : 0);
  const best = new Set(slice.lines.toSorted((a, b) => merit(b) - merit(a)).slice(0, MOST_LINES));
  const lines = slice.lines.filter(line => best.has(line));
  const wordOf = row => row.workload.parameters[axis] ?? '';
  const rows = lines.flatMap(rowsOf);
  const x = sweepAxis([...new Set(rows.map(wordOf))], axis);
  const pointsOf = (some, value) =>
      some.map(row => [x.place(wordOf(row)), value(row), row]).filter(([, y]) => Number.isFinite(y)).sort(([a], [
                                                                                                            b
                                                                                                          ]) => a - b);
  const points = lines.flatMap(line => pointsOf(rowsOf(line), quantity.of).map(point => [...point, line]));
  if (points.length === 0) return remark('These rows do not have that figure.');
  const bounds = pointsOf([...new Map(rows.map(row => [wordOf(row), row])).values()], quantity.roof ?? (() => NaN));
  // A roof that far up would flatten the lines.
  const top = some => extent(some.map(([, value]) => value))[1];
  const isFar = top(bounds) > 5 * top(points);
  const roof = isFar ? [] : bounds;
  const y = linearAxis([...points, ...roof].map(([, value]) => value), quantity.title, {...quantity, fromZero: true});
  const chart = new Chart(`${quantity.title} of ${sweep} against ${axis}`, x, y, {width: 1200, height: 340});
  if (roof.length > 0) chart.line(roof, 'mark');
  const stroke = (line, steps, more = '') => svg('path', {
    class: `series ${more} ${line.is_baseline ? 'baseline' : ''}`,
    style: `--hue:${HUES[lines.filter(other => !other.is_baseline).indexOf(line)] ?? 0}`,
    d: steps.join(''),
  });
  for (const line of lines) {
    const placed = chart.place(points.filter(point => point[3] === line));
    chart.node.append(stroke(line, pathThrough(placed)), stroke(line, dotsAt(placed), 'marks'));
  }
  const entry = (sample, text) => html('span', {}, svg('svg', {width: 22, height: 10}, sample), text);
  const nameOf = line => (line.variant || sweep) + (line.is_baseline ? ' (baseline)' : '');
  const legend = html(
      'div', {class: 'legend'}, lines.map(line => entry(stroke(line, ['M1 5H21']), nameOf(line))),
      roof.length > 0 && entry(path('mark', ['M1 5H21']), 'roof'));
  const describe = index => {
    const [, value, row] = points[index];
    return [row.name, quantity.format(value), speedupOf(row), verdictOf(row)].filter(Boolean).join(', ');
  };
  const caption = [
    slice.lines.length > lines.length && `The best ${lines.length} of ${slice.lines.length} variants.`,
    isFar && `The roof is off the chart, at ${quantity.format(top(bounds))}.`,
    lines.some(line => line.rows.length < new Set(rows.map(wordOf)).size) &&
        'A line lacks the points at which its variant failed or was wrong.',
  ].filter(Boolean).join(' ');
  return html('div', {}, legend, chart.figure(caption, points, describe));
}

function sweepCard(chart, all) {
  const rows = chart.slices.flatMap(slice => slice.lines.flatMap(line => line.rows.map(index => all[index])));
  const quantities = QUANTITIES.filter(quantity => rows.some(row => Number.isFinite(quantity.of(row))));
  const choice = (label, titles) =>
      html('select', {'aria-label': label}, titles.map(title => html('option', {}, title)));
  const shown = choice('What to show', quantities.map(quantity => quantity.title));
  const held = choice('The other axes', chart.slices.map(slice => slice.held));
  // Rates leave the host out, so they would hide what decided such a rank.
  const first = rows.some(row => row.rank.metric === 'loop') ? 'Speed-up' :
      rows.every(row => row.roof?.bound === 'memory')        ? 'Memory' :
                                                               '';
  shown.selectedIndex = Math.max(0, quantities.findIndex(quantity => quantity.title === first));
  const picture = html('div');
  const draw = () => picture.replaceChildren(
      sweepFigure(chart, chart.slices[held.selectedIndex], all, quantities[shown.selectedIndex]));
  for (const select of [shown, held]) select.addEventListener('change', draw);
  draw();
  return card(
      `${chart.sweep} against ${chart.axis}`, html('p', {}, shown, ' ', chart.slices.length > 1 && held), picture);
}

const sweepsView =
    ({sweeps, benchmarks}) => [html('h2', {tabindex: -1}, 'Sweeps'), sweeps.map(chart => sweepCard(chart, benchmarks))];
