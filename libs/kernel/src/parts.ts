/** What one process can be: any of these, or all. */
export const parts = ['gateway', 'admin', 'worker'] as const;
export type Part = (typeof parts)[number];
