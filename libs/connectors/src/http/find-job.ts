import type { Poll } from '#contracts';
import { err, isObject, member, ok, textIn, type Json, type Result } from '#kernel';
import type { Body, Reply } from '../exchange.js';
import type { RawReply } from '../outbound/send-request.js';
import { say } from '../sentences.js';
import { surelyMeets } from './reply-conditions.js';
import { headerText } from './reply-headers.js';

/** Of the answer to a call: where its job is, if it only made one. */
export function findJob(poll: Poll, asked: URL, reply: RawReply, body: Body): Partial<Reply> {
  if (reply.status !== 202) return {};
  const named = poll.url
    ? poll.url.split('.').reduce(childOf, body.kind === 'value' ? body.value : null)
    : headerText(reply.headers.location ?? reply.headers['operation-location'] ?? '');
  return { jobUrl: withinOrigin(textIn(named), asked) };
}

/** Of the answer to a poll: whether the job has ended, or has moved. */
export function readJob(poll: Poll, asked: URL, { status, headers }: RawReply, body: Body): Partial<Reply> {
  if (status < 300 && surelyMeets(body, poll.failsWhen)) return { jobEnd: 'failed' };
  if (status < 300 && surelyMeets(body, poll.doneWhen)) return { jobEnd: 'done' };
  const hasMoved = status >= 300 && status < 400 && headers.location;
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
