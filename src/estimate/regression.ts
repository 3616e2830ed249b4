export interface Point {
  length: number;
  amount: number;
}

export interface Crowd {
  count: number;
  meanLength: number;
}

export interface Prediction {
  total: number;
  /** Half the width of a 99% interval. */
  margin: number;
}

const Z = 2.576;
/** With fewer, a slope would be mostly noise. */
const LEAST_POINTS_FOR_SLOPE = 8;

/** The sum of the amounts of records whose lengths alone are known, from a random sample of others. */
export function predictTotal(points: readonly Point[], { count, meanLength }: Crowd): Prediction {
  const size = points.length;
  if (size === 0 || count === 0) return { total: 0, margin: 0 };
  const [length, amount] = [sum(points, (point) => point.length) / size, sum(points, (point) => point.amount) / size];
  const squares = sum(points, (point) => (point.length - length) ** 2);
  const hasSlope = size >= LEAST_POINTS_FOR_SLOPE && squares > 0;
  const pull = (point: Point): number => (hasSlope ? (point.length - length) / squares : 0);
  const slope = sum(points, (point) => pull(point) * point.amount);
  const total = Math.max(0, count * (amount + slope * (meanLength - length)));
  if (size === 1) return { total, margin: total };

  // Long records stray further than short ones, so each residual stands for its own variance (the HC2 estimator).
  const variance = sum(points, (point) => {
    const residual = point.amount - amount - slope * (point.length - length);
    const leverage = Math.min(0.99, 1 / size + pull(point) * (point.length - length));
    const weight = count * (1 / size + pull(point) * (meanLength - length));
    // The first term is the error of the line, and the second the scatter of the unseen records about it.
    return ((weight ** 2 + count / size) * residual ** 2) / (1 - leverage);
  });
  return { total, margin: studentsT(size - (hasSlope ? 2 : 1)) * Math.sqrt(variance) };
}

/** By Fisher's expansion. */
function studentsT(freedom: number): number {
  return Z + (Z ** 3 + Z) / (4 * freedom) + (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / (96 * freedom ** 2);
}

export function sum<Item>(items: readonly Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
