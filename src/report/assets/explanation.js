// Why a benchmark's kernels take their time: a card for each, with its findings, its units and its lines.

const spoken = word => word?.replaceAll('_', ' ');

function shareBars(title, shares) {
  const bar = ({name, share}) =>
      [html('dt', {}, spoken(name)),
       html('dd', {}, html('meter', {value: share, 'aria-label': spoken(name)}), ` ${percent(share)}`),
  ];
  return shares.length > 0 && html('div', {}, remark(title), html('dl', {}, shares.slice(0, 8).map(bar)));
}

function findingItem(finding) {
  const gain = duration(finding.recoverable_ns, 3);
  return html(
      'li', {}, html('b', {}, finding.kind), gain && `: an estimated ${gain} to win`,
      facts([['Seen', finding.detail], ['At', finding.source], ['Fix', finding.advice], ['Note', finding.caveat]]));
}

function linesTable(lines) {
  const columns = [
    {title: 'Line', show: line => line.source},
    numberColumn('Samples', line => line.share, percent),
    {title: 'Mostly', show: line => spoken(line.stall)},
    {title: 'Finding', show: line => line.kinds.length > 0 && html('b', {class: 'warning'}, line.kinds.join(', '))},
    {title: 'Code', show: line => html('code', {}, line.text)},
  ];
  return lines.length > 0 && table(columns, lines);
}

function explainedKernelCard(kernel) {
  const figure =
      ([key, value]) => [spoken(key), key.endsWith('_bytes') ? size(value) : quantity(value, siUnits(''), 3)];
  const name = kernel.name.length > 120 ? `${kernel.name.slice(0, 120)}…` : kernel.name;
  return card(
      `Why ${name} takes ${duration(kernel.total_ns)}`, html('p', {}, kernel.sentence),
      kernel.findings.length > 0 && html('ol', {class: 'findings'}, kernel.findings.map(findingItem)),
      html(
          'div', {class: 'pair'},
          shareBars(
              kernel.evidence === 'counters' ? 'Use of each unit' : 'Use of each unit, by estimate', kernel.units),
          shareBars('What warps wait for', kernel.stalls)),
      linesTable(kernel.lines),
      html('details', {}, html('summary', {}, 'Resources and counters of one launch'), facts([
             ['Instruction', kernel.op],
             ['Registers', kernel.registers],
             ['Local memory', size(kernel.local_memory_bytes)],
             ['Its estimated cost', duration(kernel.spill_ns, 2)],
             ['Occupancy', kernel.occupancy && `${percent(kernel.occupancy)}, by ${spoken(kernel.occupancy_limit)}`],
             ['Waves', kernel.waves?.toFixed(2)],
             ...Object.entries(kernel.counters ?? {}).map(figure),
           ])),
      bullets(kernel.notes));
}

function explanationCards({explanation}) {
  if (!explanation) return [];
  const notes = explanation.notes.length > 0 && card('What was not explained', bullets(explanation.notes));
  return [...explanation.kernels.map(explainedKernelCard), notes];
}
