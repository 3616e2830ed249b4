// Precision, recall and F1 for a classification, in which a record may have several labels.
import { getOrCreate } from './collections.js';
import { mean, wilsonInterval } from './statistics.js';

/** The labels that one record should have, and those that it got. */
export interface RecordLabels {
  expected: string[];
  actual: string[];
  /** The record got no answer, which is wrong even where no label is expected. */
  isUnanswered?: boolean;
}

/** One cell of a confusion matrix. A record's several labels are sorted and joined by commas. */
export interface ConfusionCell {
  expected: string;
  /** Null for records that got no answer. */
  actual: string | null;
  count: number;
}

interface LabelScores {
  precision: number;
  recall: number;
  f1: number;
}

/** The overall scores are macro averages, so every label counts the same however rare it is. */
export interface LabelMetrics extends LabelScores {
  /** The share of records whose labels are all correct. */
  accuracy: number;
  /** The 95% Wilson interval of the accuracy. */
  interval: [number, number];
  /** A label's `support` is the number of records that should have it. */
  by_label: (LabelScores & { label: string; support: number })[];
  /** The cells that are not empty, largest first. Each record is in one cell. */
  confusion: ConfusionCell[];
}

export function computeLabelMetrics(records: readonly RecordLabels[]): LabelMetrics {
  const counts = new Map<string, { expected: number; actual: number; both: number }>();
  for (const { expected, actual } of records) {
    for (const label of new Set([...expected, ...actual])) {
      const count = getOrCreate(counts, label, () => ({ expected: 0, actual: 0, both: 0 }));
      count.expected += Number(expected.includes(label));
      count.actual += Number(actual.includes(label));
      count.both += Number(expected.includes(label) && actual.includes(label));
    }
  }
  const byLabel = [...counts].map(([label, { expected, actual, both }]) => ({
    label,
    support: expected,
    precision: both / (actual || 1),
    recall: both / (expected || 1),
    f1: (2 * both) / (expected + actual),
  }));
  const average = (score: keyof LabelScores): number => mean(byLabel.map((scores) => scores[score])) ?? 1;
  const correct = records.filter(isCorrect).length;
  return {
    accuracy: correct / records.length,
    interval: wilsonInterval(correct, records.length),
    precision: average('precision'),
    recall: average('recall'),
    f1: average('f1'),
    by_label: byLabel.sort((a, b) => b.support - a.support),
    confusion: buildConfusionMatrix(records),
  };
}

function isCorrect({ expected, actual, isUnanswered }: RecordLabels): boolean {
  return !isUnanswered && expected.length === actual.length && expected.every((label) => actual.includes(label));
}

function buildConfusionMatrix(records: readonly RecordLabels[]): ConfusionCell[] {
  const cells = new Map<string, ConfusionCell>();
  for (const record of records) {
    const expected = record.expected.toSorted().join(', ');
    const actual = record.isUnanswered ? null : record.actual.toSorted().join(', ');
    getOrCreate(cells, JSON.stringify([expected, actual]), () => ({ expected, actual, count: 0 })).count++;
  }
  return [...cells.values()].sort((a, b) => b.count - a.count);
}
