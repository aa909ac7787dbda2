import { once } from 'node:events';
import type { Socket } from 'node:net';
import { connect } from 'node:tls';
import { codeOf, err, limits, ok, type Result } from '#kernel';
import { complaintIn } from '../exchange.js';
import { say } from '../sentences.js';
import { askedForCertificate } from './await-acceptance.js';
import { describeBreakage } from './breakage.js';
import { endpointOf } from './connect-directly.js';
import { proxyRefusal } from './connect-through-proxy.js';
import { outboundHeaders } from './headers.js';
import type { Network, Route } from './network.js';
import { sendRequest } from './send-request.js';

/**
 * Connects as a request would. The failure is why it could not. Any request could be a call without a record, so it sends
 * none, unless only an answer can tell: of a proxy without a tunnel, of a server that asks for a certificate, or of TLS
 * behind an http URL.
 */
export async function shakeHands(
  network: Network,
  address: string,
  route: Route,
): Promise<Result<void, string>> {
  const url = new URL(address);
  const isForwarded = url.protocol === 'http:' && network.proxyFor(url, route) !== undefined;
  let isMistaken = false;
  try {
    const socket = await new Promise<Socket>((resolve, reject) =>
      network.connectorFor(url, route)(endpointOf(url), (error, made) =>
        error ? reject(error) : resolve(made),
      ),
    );
    const mayBeTls = url.protocol === 'http:' && !isForwarded;
    const needsAnswer = isForwarded || askedForCertificate(socket) || (mayBeTls && (await speaksTls(socket)));
    socket.destroy();
    if (!needsAnswer) return ok(undefined);
    isMistaken = mayBeTls;
  } catch (error) {
    return err(describeBreakage(error).cause);
  }

  const reply = await sendRequest(
    network.dispatcherFor(route),
    { origin: url.origin, path: '/', method: 'OPTIONS', headers: outboundHeaders({}) },
    { signal: AbortSignal.timeout(limits.checkMsMax) },
  );
  // Some servers take both on one port.
  if (isMistaken && (!reply.ok || reply.value.status === 400)) return err(say('needs_tls').message);
  if (!reply.ok) return err(reply.error.cause);
  const { status, headers, bytes } = reply.value;
  // A proxy marks with Via what it passes on. Squid marks its own errors too.
  const isProxys = !headers.via || headers['x-squid-error'] !== undefined;
  const isRefusal = [401, 403].includes(status) || (status >= 500 && status !== 501);
  if (isForwarded && (status === 407 || (isRefusal && isProxys))) return err(proxyRefusal(status).message);
  const said = complaintIn(bytes.toString('utf8', 0, 300)) ?? '';
  // nginx finishes the handshake whatever it is shown, and says no in its answer.
  return status >= 400 && (status === 495 || status === 496 || /certificate/i.test(said))
    ? err(
        (route.cert
          ? say('client_certificate_refused', { code: status })
          : say('client_certificate_required')
        ).message,
      )
    : ok(undefined);
}

/** A certificate that we do not trust shows it as well as one that we do. */
const speaksTls = (socket: Socket): Promise<boolean> =>
  once(
    connect({ socket }).on('error', () => undefined),
    'secureConnect',
    { signal: AbortSignal.timeout(limits.tlsProbeMsMax) },
  ).then(
    () => true,
    (error: unknown) => /CERT|SIGNATURE|_ALERT_/.test(codeOf(error) ?? ''),
  );
