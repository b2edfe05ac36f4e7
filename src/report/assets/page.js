// What every page has: the theme, and sorting for tables of class "sortable".
'use strict';

const root = document.documentElement;
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const followSystem = () => root.dataset.theme = systemIsDark.matches ? 'dark' : 'light';
followSystem();
systemIsDark.addEventListener('change', followSystem);
document.getElementById('theme').addEventListener('click', () => {
  root.dataset.theme = root.dataset.theme === 'dark' ? 'light' : 'dark';
});

const TIME_SCALES = new Map([['ns', 1], ['us', 1e3], ['µs', 1e3], ['ms', 1e6], ['s', 1e9]]);

function unitScale(unit) {
  if (TIME_SCALES.has(unit)) return TIME_SCALES.get(unit);
  const power = unit ? 'KMGTPE'.indexOf(unit[0].replace('k', 'K')) + 1 : 0;
  return (unit.endsWith('iB') ? 1024 : 1000) ** power;
}

// A cell's data-sort if it has one, else its text; null for a cell with nothing to sort by.
function sortKey(cell, numeric) {
  if (cell.dataset.sort !== undefined) return Number(cell.dataset.sort);
  if (!numeric) return cell.textContent || null;
  const quantity = /(-?\d+\.?\d*) ?(\S*)/.exec(cell.textContent.replaceAll(',', ''));
  return quantity && Number(quantity[1]) * unitScale(quantity[2]);
}

function sortTable(title) {
  const numeric = title.classList.contains('number');
  const previous = title.getAttribute('aria-sort');
  const descending = previous ? previous === 'ascending' : numeric;
  for (const other of title.parentElement.children) other.removeAttribute('aria-sort');
  title.setAttribute('aria-sort', descending ? 'descending' : 'ascending');

  const collator = new Intl.Collator('en', {numeric: true});
  const body = title.closest('table').tBodies[0];
  const keyed = Array.from(body.rows, row => ({row, key: sortKey(row.cells[title.cellIndex], numeric)}));
  keyed.sort((a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    const order = typeof a.key === 'number' ? a.key - b.key : collator.compare(a.key, b.key);
    return descending ? -order : order;
  });
  body.replaceChildren();
  for (const {row} of keyed) body.append(row);
}

document.addEventListener('click', event => {
  const button = event.target.closest('table.sortable th button');
  if (button) sortTable(button.parentElement);
});
