interface State {
  stars: number;
  aspects: { urgent: boolean };
  verdicts: { sentiment: string }[];
}

/** Higher means that a person should read the review sooner. */
export default function priority({ stars, aspects, verdicts }: State): number {
  const complaints = verdicts.filter(({ sentiment }) => sentiment === 'negative').length;
  return 5 - stars + complaints + (aspects.urgent ? 5 : 0);
}
