import type { ClassifierQuestion, ModelLabel, StepPlace } from '../contracts/learning.js';
import { readPages } from './pages.js';
import { pendingOf, type Run } from './runs.js';
import type { Store } from './store.js';

const PAGE_SIZE = 1000;

/** Why a record was drawn. The model answers all but the candidates, from which later rounds are chosen. */
export type SampleRole = 'candidate' | 'holdout' | 'training' | 'calibration';

/** Who answers at one place of one record. */
export interface Classification {
  /** Null for a candidate, about which nothing has been decided. */
  source: 'model' | 'classifier' | null;
  /** Kept only while the record may be learned from. */
  text: string | null;
  label: number | null;
  confidence: number | null;
}

export interface StoredText {
  line: number;
  place: string;
  text: string;
  label: number | null;
  /** Null for a record that the model answered for another reason, such as another step's sample. */
  role: SampleRole | null;
}

/**
 * Stores what one run's classifiers learn from, and each answer that they give. Those answers are kept apart from the
 * replies, so nothing can reuse one as the model's. A classifier itself is never stored, but trained again from these
 * rows, so deleting a record's rows removes what was learned from it.
 */
export class Classifications {
  constructor(
    private readonly store: Store,
    private readonly run: Run,
  ) {}

  addToSample(step: string, lines: readonly number[], role: SampleRole): void {
    const sql = 'INSERT OR REPLACE INTO learning_samples (run, line, step, role) VALUES (?, ?, ?, ?)';
    for (const line of lines) this.store.run(sql, this.run.seq, line, step, role);
  }

  roleOf(line: number, step: string): SampleRole | undefined {
    const sql = 'SELECT role FROM learning_samples WHERE run = ? AND line = ? AND step = ?';
    return this.store.get<{ role: SampleRole }>(sql, this.run.seq, line, step)?.role;
  }

  /** Lists the sampled lines whose records have not ended, in order. */
  listPendingLines(step: string, { withCandidates }: { withCandidates: boolean }): number[] {
    const sql = `SELECT line FROM learning_samples LEFT JOIN results USING (run, line)
      WHERE run = ? AND learning_samples.step = ? AND status IS NULL AND (? OR role != 'candidate') ORDER BY line`;
    return this.store.all<{ line: number }>(sql, this.run.seq, step, Number(withCandidates)).map(({ line }) => line);
  }

  /** Counts the pending records that the model has not been chosen to answer, from which the next sample is drawn. */
  countUnasked(step: string): number {
    return pendingOf(this.run.totals) - this.listPendingLines(step, { withCandidates: false }).length;
  }

  /** Reads the lines of those records a page at a time, in order. No query stays open between pages. */
  readUnasked(step: string): Generator<{ line: number }[]> {
    const sql = `SELECT line FROM records LEFT JOIN results USING (run, line)
      WHERE run = ?1 AND line > ?3 AND status IS NULL AND NOT EXISTS (
        SELECT 1 FROM learning_samples AS sample
        WHERE sample.run = ?1 AND sample.line = records.line AND sample.step = ?2 AND role != 'candidate')
      ORDER BY line LIMIT ${PAGE_SIZE}`;
    return readPages((last) => this.store.all(sql, this.run.seq, step, last?.line ?? 0));
  }

  find(line: number, place: string): Classification | undefined {
    const sql = 'SELECT source, text, label, confidence FROM classifications WHERE run = ? AND line = ? AND place = ?';
    return this.store.get(sql, this.run.seq, line, place);
  }

  saveText(line: number, question: ClassifierQuestion, source: 'model' | null): void {
    this.save(line, question, { source, text: question.text, label: null, confidence: null });
  }

  save(line: number, { step, place }: StepPlace, { source, text, label, confidence }: Classification): void {
    const sql = `INSERT OR REPLACE INTO classifications (run, line, place, step, source, text, label, confidence)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?)`;
    this.store.run(sql, this.run.seq, line, place, step, source, text, label, confidence);
  }

  saveModelLabel(line: number, { place, label }: ModelLabel): void {
    const sql = "UPDATE classifications SET source = 'model', label = ? WHERE run = ? AND line = ? AND place = ?";
    this.store.run(sql, label, this.run.seq, line, place);
  }

  /** Reads a step's texts a page at a time, in the order of their lines. No query stays open between pages. */
  readTexts(step: string): Generator<StoredText[]> {
    const sql = `SELECT line, place, text, label, role
      FROM classifications INDEXED BY texts_by_step LEFT JOIN learning_samples USING (run, line, step)
      WHERE run = ? AND step = ? AND text IS NOT NULL AND (line, place) > (?, ?) ORDER BY line, place LIMIT ${PAGE_SIZE}`;
    return readPages((last) => this.store.all(sql, this.run.seq, step, last?.line ?? 0, last?.place ?? ''));
  }

  deleteCandidates(step: string): void {
    const ofStep = 'run = ? AND step = ?';
    this.store.run(`DELETE FROM classifications WHERE ${ofStep} AND source IS NULL`, this.run.seq, step);
    this.store.run(`DELETE FROM learning_samples WHERE ${ofStep} AND role = 'candidate'`, this.run.seq, step);
  }

  /** Lists the steps at which a classifier answered for a record. */
  listLearnedSteps(line: number): string[] {
    const sql =
      "SELECT DISTINCT step FROM classifications WHERE run = ? AND line = ? AND source = 'classifier' ORDER BY 1";
    return this.store.all<{ step: string }>(sql, this.run.seq, line).map(({ step }) => step);
  }

  /** Copies what another run learned from a range of lines, and its answers for the records that are not run again. */
  copy(source: Run, [first, last]: [number, number]): void {
    const inRange = 'run = ?2 AND line BETWEEN ?3 AND ?4';
    const values = [this.run.seq, source.seq, first, last];
    this.store.run(
      `INSERT INTO learning_samples (run, line, step, role)
       SELECT ?1, line, step, role FROM learning_samples WHERE ${inRange}`,
      ...values,
    );
    this.store.run(
      `INSERT INTO classifications (run, line, place, step, source, text, label, confidence)
       SELECT ?1, line, place, step, source, text, label, confidence FROM classifications
       WHERE ${inRange} AND (text IS NOT NULL OR line IN (SELECT line FROM results WHERE run = ?1 AND line BETWEEN ?3 AND ?4))`,
      ...values,
    );
  }
}
