import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { limits } from '#kernel';
import { say } from '../sentences.js';
import { OutboundError } from './breakage.js';
import type { Connect } from './connect-directly.js';

/** A client learns the server's signature algorithms only from its request for a certificate. */
export const askedForCertificate = (socket: Socket): socket is TLSSocket =>
  socket instanceof TLSSocket && socket.getSharedSigalgs().length > 0;

/** Hosts that send no session ticket, so that only their first connection waits for one. */
const silentHosts = new Set<string | undefined>();

/**
 * Under TLS 1.3 a server judges our certificate after our side of the handshake has ended. A write sent by then would be
 * `unknown`, so this waits for the session ticket that follows a yes.
 */
export const awaitingAcceptance =
  (connect: Connect): Connect =>
  (options, callback) =>
    connect(options, (error, socket) => {
      if (error) return callback(error, null);
      if (!askedForCertificate(socket) || socket.getProtocol() !== 'TLSv1.3' || silentHosts.has(options.host))
        return callback(null, socket);
      const settle = (fault?: Error): void => {
        clearTimeout(timer);
        socket.off('session', onTicket).off('error', settle).off('close', onClose);
        // The ticket is told from inside a read, where the socket must not be used yet.
        setImmediate(() => (fault ? callback(fault, null) : callback(null, socket)));
        if (fault) socket.destroy();
      };
      const onTicket = (): void => settle();
      const onClose = (): void =>
        settle(new OutboundError(say('client_certificate_refused', { code: 'closed' })));
      const timer = setTimeout(() => (silentHosts.add(options.host), settle()), limits.sessionTicketMsMax);
      socket.on('session', onTicket).on('error', settle).on('close', onClose);
    });
