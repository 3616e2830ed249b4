export { partsOf, xlsxOf, zipOf } from '../../scripts/xlsx.mjs';
