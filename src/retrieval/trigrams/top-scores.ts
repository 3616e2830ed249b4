/** Keeps the `size` ids with the highest scores, best first. Of two with the same score, the one offered first stays. */
export class TopScores {
  readonly ids: number[] = [];
  private readonly scores: number[] = [];

  constructor(private readonly size: number) {}

  offer(id: number, score: number): void {
    const { ids, scores, size } = this;
    if (ids.length === size && score <= (scores[size - 1] ?? 0)) return;
    let position = Math.min(ids.length, size - 1);
    for (; position > 0 && (scores[position - 1] ?? 0) < score; position--) {
      ids[position] = ids[position - 1] ?? 0;
      scores[position] = scores[position - 1] ?? 0;
    }
    ids[position] = id;
    scores[position] = score;
  }
}
