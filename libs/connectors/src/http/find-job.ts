import { hideEchoes } from '#arguments';
import type { Poll } from '#contracts';
import { err, isObject, limits, member, ok, textIn, type Json, type Result } from '#kernel';
import type { Body, Reply } from '../exchange.js';
import type { RawReply } from '../outbound/send-request.js';
import { say } from '../sentences.js';
import { meets } from './reply-conditions.js';
import { headerText } from './reply-headers.js';

/** Of the answer to a call: where its job is, unless that has ended or there is none. */
export function findJob(
  poll: Poll,
  asked: URL,
  { status, headers }: RawReply,
  body: Body,
  secrets: readonly string[],
): Partial<Reply> {
  if (status >= 300) return {};
  // Where Azure sends both, Location is the thing that is being made.
  const named = poll.url
    ? textIn(poll.url.split('.').reduce(childOf, body.kind === 'value' ? body.value : null))
    : headerText(headers['operation-location'] ?? headers['azure-asyncoperation'] ?? headers.location ?? '');
  const jobEnd = status === 202 && named ? undefined : endIn(poll, body);
  if (jobEnd) return { jobEnd };
  // Some APIs answer 200 or 201 with a job that is still to do.
  const isJob = status === 202 || (named !== '' && meets(body, poll.doneWhen) === false);
  if (!isJob) return {};
  const isShown = poll.url && named && named.length <= limits.replyHeaderCharsMax;
  const shownUrl = isShown ? textIn(hideEchoes(named, secrets)) : undefined;
  return { jobUrl: withinOrigin(named, asked), job: { shownUrl, secrets } };
}

const endIn = ({ failsWhen, doneWhen }: Poll, body: Body): Reply['jobEnd'] =>
  meets(body, failsWhen) ? 'failed' : meets(body, doneWhen) ? 'done' : undefined;

/** Of the answer to a poll: whether the job has ended, or has moved. */
export function readJob(poll: Poll, asked: URL, { status, headers }: RawReply, body: Body): Partial<Reply> {
  if (status < 300) return { jobEnd: endIn(poll, body) };
  const hasMoved = status < 400 && headers.location;
  return hasMoved ? { jobUrl: withinOrigin(headerText(hasMoved), asked) } : {};
}

/** The upstream's credentials go with each poll. */
export function withinOrigin(reference: string, base: URL): Result<string, string> {
  if (!reference || !URL.canParse(reference, base.href)) return err(say('job_not_named').message);
  const { origin, pathname, search } = new URL(reference, base);
  return origin === base.origin ? ok(origin + pathname + search) : err(say('job_elsewhere').message);
}

const childOf = (value: Json, step: string): Json =>
  (Array.isArray(value) ? value[Number(step)] : isObject(value) ? member(value, step) : null) ?? null;
