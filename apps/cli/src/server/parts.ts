export const parts = ['gateway', 'admin', 'worker'] as const;
export type Part = (typeof parts)[number];
