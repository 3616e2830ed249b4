import { Counter, Gauge, Registry } from 'prom-client';

const MOST_LABEL_VALUES = 100;

export interface Metrics {
  contentType: string;
  render(): Promise<string>;
}

/** A registry of our own, so that two instances can live in one process. */
export class MetricSet {
  readonly registry = new Registry();
  private readonly gauges: Gauge[] = [];

  counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    const gauge = new Gauge({ name, help, labelNames, registers: [this.registry] });
    this.gauges.push(gauge);
    return gauge;
  }

  /** Gauges are set afresh by `measure`, so that what is gone or unknown has no series. */
  render(measure: () => void): Promise<string> {
    for (const gauge of this.gauges) gauge.reset();
    measure();
    return this.registry.metrics();
  }
}

/** For a label whose values users choose: the first hundred keep their names, and the rest share one. */
export function boundedLabel(): (value: string) => string {
  const known = new Set<string>();
  return (value) => {
    if (known.size < MOST_LABEL_VALUES) known.add(value);
    return known.has(value) ? value : '(other)';
  };
}
