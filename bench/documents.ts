/** Seeded, and skewed as real traffic is: low numbers come most often. */
export function picker(): (choices: number) => number {
  let state = 1;
  return (choices) => {
    state = (state * 48271) % 2147483647;
    return Math.floor(choices * (state / 2147483647) ** 3);
  };
}

const notes = [
  'Leave it at the front desk, please.',
  '工作日送达，请提前电话联系',
  'Gift: no invoice in the box',
  '',
];

/** A list of orders as an API gives them, as JSON of about so many bytes. */
export function ordersOf(bytes: number): string {
  const pick = picker();
  const orders: string[] = [];
  for (let size = 0, n = 0; size < bytes; n++) {
    const customer = pick(90_000);
    const order = JSON.stringify({
      id: 202400000000 + n,
      status: ['paid', 'shipped', 'refunded'][pick(3)],
      created_at: new Date(1.8e12 + 61_003 * n).toISOString(),
      url: `https://shop.example/orders/${n}`,
      customer: { id: customer, email: `user${customer}@shop.example`, vip: customer < 100 },
      lines: Array.from({ length: 1 + pick(4) }, () => ({
        sku: `SKU-${pick(100_000)}`,
        quantity: 1 + pick(9),
        price: pick(50_000) / 100,
      })),
      note: notes[pick(notes.length)],
    });
    orders.push(order);
    size += Buffer.byteLength(order) + 1;
  }
  return `[${orders.join()}]`;
}
