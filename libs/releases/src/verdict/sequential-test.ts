/** Bad calls among calls. Both may be fractions, since callers are weighted. */
export interface Sample {
  readonly weight: number;
  readonly badWeight: number;
}

// Each function gives the logarithm of an e-value: how well a mixture over rates explains the calls, against the
// best that the claim under test can do. If the claim is true, the chance that this ever reaches x is at most 1/x,
// however often it is looked at. docs/releases.md has the reasoning.

/** Stirling's series, after shifting the argument up to where it is accurate. */
function logGamma(x: number): number {
  if (x < 7) return logGamma(x + 1) - Math.log(x);
  return (x - 0.5) * Math.log(x) - x + 0.5 * Math.log(2 * Math.PI) + 1 / (12 * x) - 1 / (360 * x ** 3);
}

/** The prior is Beta(1/4, 1), since most tools' rates are near zero. */
const prior = 0.25;

const logMixture = ({ weight, badWeight }: Sample): number =>
  Math.log(prior) +
  logGamma(badWeight + prior) +
  logGamma(weight - badWeight + 1) -
  logGamma(weight + prior + 1);

const xLogY = (x: number, y: number): number => (x < 1e-9 ? 0 : x * Math.log(y));

const logLikelihood = ({ weight, badWeight }: Sample, rate: number): number =>
  xLogY(badWeight, rate) + xLogY(weight - badWeight, 1 - rate);

export const rateOf = ({ weight, badWeight }: Sample): number => (weight > 0 ? badWeight / weight : 0);

const pooled = (a: Sample, b: Sample): Sample => ({
  weight: a.weight + b.weight,
  badWeight: a.badWeight + b.badWeight,
});

/** Against "the candidate's rate is no higher". `baseline` is the stable version's sample, or a fixed rate. */
export function evidenceOfWorse(candidate: Sample, baseline: Sample | number): number {
  const fixed = typeof baseline === 'number';
  if (rateOf(candidate) <= (fixed ? baseline : rateOf(baseline))) return -Infinity;
  if (fixed) return logMixture(candidate) - logLikelihood(candidate, baseline);
  const both = pooled(candidate, baseline);
  return logMixture(candidate) + logMixture(baseline) - logLikelihood(both, rateOf(both));
}

/** Against "the candidate's rate is higher by the margin or more". */
export function evidenceOfNoWorse(candidate: Sample, baseline: Sample | number, margin: number): number {
  const fixed = typeof baseline === 'number';
  if (rateOf(candidate) >= (fixed ? baseline : rateOf(baseline)) + margin) return -Infinity;
  if (fixed) return logMixture(candidate) - logLikelihood(candidate, baseline + margin);

  // Half the prior says that the versions are alike, which is the usual case and takes fewer calls to show.
  const [alike, apart] = [
    logMixture(pooled(candidate, baseline)),
    logMixture(candidate) + logMixture(baseline),
  ];
  const mixture = Math.max(alike, apart) + Math.log((1 + Math.exp(-Math.abs(alike - apart))) / 2);
  const rate = bestRateApart(candidate, baseline, margin);
  return mixture - logLikelihood(baseline, rate) - logLikelihood(candidate, rate + margin);
}

/** The stable rate that fits best if the candidate's is `margin` higher. The likelihood is concave, so its slope is bisected. */
function bestRateApart(candidate: Sample, stable: Sample, margin: number): number {
  const slope = ({ weight, badWeight }: Sample, rate: number): number =>
    badWeight / rate - (weight - badWeight) / (1 - rate);
  let low = 0;
  let high = 1 - margin;
  while (high - low > 1e-9) {
    const middle = (low + high) / 2;
    if (slope(stable, middle) + slope(candidate, middle + margin) > 0) low = middle;
    else high = middle;
  }
  return (low + high) / 2;
}
