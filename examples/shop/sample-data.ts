// All of this is invented, for the demo.

export interface Order {
  readonly id: string;
  readonly customer: string;
  readonly status: 'paid' | 'shipped' | 'delivered';
  readonly items: readonly { readonly name: string; readonly quantity: number; readonly price: number }[];
  readonly total: number;
  readonly currency: 'CNY';
  readonly city: string;
}

export const orders: readonly Order[] = [
  {
    id: '202405180001',
    customer: 'C-1001',
    status: 'shipped',
    items: [
      { name: '电热水壶 Electric kettle', quantity: 1, price: 199 },
      { name: '茶杯 Tea cup', quantity: 4, price: 25 },
    ],
    total: 299,
    currency: 'CNY',
    city: '北京',
  },
  {
    id: '202405180002',
    customer: 'C-1002',
    status: 'delivered',
    items: [{ name: '办公椅 Office chair', quantity: 2, price: 1299 }],
    total: 2598,
    currency: 'CNY',
    city: '上海',
  },
  {
    id: '202405190003',
    customer: 'C-1001',
    status: 'paid',
    items: [{ name: '雨伞 Umbrella', quantity: 1, price: 59.9 }],
    total: 59.9,
    currency: 'CNY',
    city: '深圳',
  },
];

export const weather = [
  { names: ['北京', 'Beijing'], condition: 'sunny', celsius: 24 },
  { names: ['上海', 'Shanghai'], condition: 'cloudy', celsius: 22 },
  { names: ['深圳', 'Shenzhen'], condition: 'rain', celsius: 28 },
  { names: ['伦敦', 'London'], condition: 'rain', celsius: 13 },
] as const;
