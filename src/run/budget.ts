import { RowmillError } from '../errors.js';
import type { Bundle } from '../pipeline/bundle.js';
import type { RunSettings } from '../store/runs.js';

/** In US dollars. The command's wins over the pipeline's. */
export function budgetOf({ budgetUsd }: Pick<RunSettings, 'budgetUsd'>, bundle: Bundle): number | undefined {
  return budgetUsd === undefined ? bundle.cost.budgetUsd : (budgetUsd ?? undefined);
}

/** An unknown price is never zero. Under a budget it is refused; otherwise this returns a warning for each. */
export function checkPrices(bundle: Bundle, budgetUsd: number | undefined): string[] {
  return bundle.models
    .filter(({ price }) => !price)
    .map(({ name }) => {
      const fix = `Check its spelling, or give its price in the pipeline: models: { ${JSON.stringify(name)}: { price: { input_per_mtok: …, output_per_mtok: … } } }`;
      if (budgetUsd === undefined) return `No price is known for "${name}", so the cost will be unknown. ${fix}`;
      throw new RowmillError('unknown_price', `No price is known for "${name}", so a budget cannot be kept. ${fix}`);
    });
}
