import type { FactoryProvider, INestApplicationContext } from '@nestjs/common';

declare const provides: unique symbol;

/** What Nest knows a provider by: its class, or a symbol that carries its type. */
export type Token<T> = (Function & { readonly prototype: T }) | (symbol & { readonly [provides]: T });

export const token = <T>(name: string): symbol & { readonly [provides]: T } => Symbol(name) as never;

type Tokens<Args extends unknown[]> = { [Index in keyof Args]: Token<Args[Index]> };

/** A provider whose dependencies the compiler checks. The libs know nothing of Nest, so they have no decorators. */
export const provideFrom = <T, Args extends unknown[]>(
  provided: Token<T>,
  inject: [...Tokens<Args>],
  useFactory: (...args: Args) => NoInfer<T> | Promise<NoInfer<T>>,
): FactoryProvider => ({ provide: provided, inject, useFactory });

export const provide = <Args extends unknown[]>(
  Class: new (...args: Args) => object,
  inject: NoInfer<Tokens<Args>>,
): FactoryProvider => ({ provide: Class, inject, useFactory: (...args: Args) => new Class(...args) });

export type Get = <T>(provided: Token<T>) => T;

export const getterOf =
  (modules: Pick<INestApplicationContext, 'get'>): Get =>
  (provided) =>
    modules.get(provided);
