import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Controller, Get, Res } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Route } from '#edge';
import { packageFile } from '#platform';

export const consoleFolder = packageFile('dist/console');

const sections = [
  'calls',
  'runs',
  'approvals',
  'tools',
  'import',
  'playground',
  'access',
  'upstreams',
  'agents',
  'history',
  'edit',
  'preview',
];

/** Descriptions, arguments and results are other people's text. Should any ever reach the page as markup, it can load and run nothing. */
const policyFor = (nonce: string): string =>
  [
    "default-src 'none'",
    "script-src 'self'",
    // The code editor adds a style sheet of its own.
    `style-src 'self' 'nonce-${nonce}'`,
    "img-src 'self' data:",
    'media-src data:',
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');

@ApiExcludeController()
@Controller()
export class ConsoleController {
  @Get(['', ...sections.flatMap((section) => [section, `${section}/*`])])
  @Route({ access: 'public', summary: 'The console' })
  async page(@Res() reply: FastifyReply): Promise<void> {
    const nonce = randomBytes(16).toString('hex');
    const page = await readFile(`${consoleFolder}/index.html`, 'utf8');
    void reply
      .type('text/html; charset=utf-8')
      .headers({ 'content-security-policy': policyFor(nonce), 'referrer-policy': 'no-referrer' })
      .send(page.replace('STYLE_NONCE', nonce));
  }
}
