export const parts = ['gateway', 'admin'] as const;
export type Part = (typeof parts)[number];
