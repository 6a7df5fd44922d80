/** In tokens. `input` includes `cached`. */
export interface Usage {
  input: number;
  cached: number;
  output: number;
}

export const noUsage = (): Usage => ({ input: 0, cached: 0, output: 0 });

export const addUsage = (a: Usage, b: Usage): Usage => ({
  input: a.input + b.input,
  cached: a.cached + b.cached,
  output: a.output + b.output,
});

export const usageSince = (now: Usage, then: Usage): Usage => ({
  input: now.input - then.input,
  cached: now.cached - then.cached,
  output: now.output - then.output,
});
