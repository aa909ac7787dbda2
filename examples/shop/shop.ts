import { setTimeout as sleep } from 'node:timers/promises';
import Fastify from 'fastify';
import { orders, weather } from './sample-data.js';

interface Refund {
  readonly id: string;
  readonly order_id: string;
  readonly amount: number;
  readonly reason?: string;
}

export interface Shop {
  readonly url: string;
  readonly close: () => Promise<void>;
}

const cents = (amount: number): number => Math.round(amount * 100);

/** An ordinary internal service, which knows nothing of Toolgate. Refunds last until it stops. */
export async function startShop(token: string, port = 0): Promise<Shop> {
  const refunds: Refund[] = [];
  const refundsOf = (id: string): Refund[] => refunds.filter((refund) => refund.order_id === id);
  const shop = Fastify({ forceCloseConnections: true });

  shop.addHook<{ Params: { id?: string } }>('preHandler', async (request, reply) => {
    const { id } = request.params;
    if (request.headers.authorization !== `Bearer ${token}`)
      await reply.status(401).send({ message: 'Wrong token.' });
    else if (id !== undefined && !orders.some((order) => order.id === id))
      await reply.status(404).send({ message: `There is no order ${id}.` });
  });

  shop.get<{ Querystring: { customer?: string } }>('/orders', ({ query }) => ({
    orders: orders.filter((order) => !query.customer || order.customer === query.customer),
  }));

  shop.get<{ Params: { id: string } }>('/orders/:id', ({ params: { id } }) => ({
    ...orders.find((order) => order.id === id),
    refunds: refundsOf(id),
  }));

  shop.post<{ Params: { id: string }; Body: Pick<Refund, 'amount' | 'reason'> }>(
    '/orders/:id/refunds',
    ({ params: { id }, body }, reply) => {
      const total = orders.find((order) => order.id === id)?.total ?? 0;
      const left = refundsOf(id).reduce((rest, refund) => rest - cents(refund.amount), cents(total));
      if (!(cents(body.amount) > 0 && cents(body.amount) <= left)) {
        return reply.status(409).send({ message: `At most ${left / 100} of this order is left to refund.` });
      }
      const refund = {
        id: `R-${refunds.length + 1}`,
        order_id: id,
        amount: body.amount,
        reason: body.reason,
      };
      refunds.push(refund);
      return reply.status(201).send({ ...refund, status: 'refunded' });
    },
  );

  shop.get<{ Querystring: { city?: string } }>('/weather', ({ query: { city = '' } }, reply) => {
    const found = weather.find(({ names }) =>
      names.some((name) => city.toLowerCase().startsWith(name.toLowerCase())),
    );
    if (!found)
      return reply.status(404).send({
        message: `The sample data has only ${weather.map(({ names }) => names.join(' ')).join(', ')}.`,
      });
    return {
      city,
      condition: found.condition,
      celsius: found.celsius,
      source: 'sample data, not a forecast',
    };
  });

  shop.get<{ Querystring: { seconds?: string } }>('/reports/sales', async ({ query: { seconds = '5' } }) => {
    await sleep(Number(seconds) * 1000, undefined, { ref: false });
    const sum = (amounts: number[]): number =>
      amounts.reduce((total, amount) => total + cents(amount), 0) / 100;
    return {
      orders: orders.length,
      sales: sum(orders.map(({ total }) => total)),
      refunded: sum(refunds.map(({ amount }) => amount)),
      currency: 'CNY',
    };
  });

  return { url: await shop.listen({ host: '127.0.0.1', port }), close: () => shop.close() };
}
