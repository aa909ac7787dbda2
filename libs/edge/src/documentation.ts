import type { INestApplication } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule, type OpenAPIObject, type SchemaObject } from '@nestjs/swagger';
import { z } from 'zod';
import { packageVersion } from '#platform';

export function jsonSchemaOf(contract: z.ZodType, io: 'input' | 'output' = 'input'): SchemaObject {
  const { $schema: _, ...schema } = z.toJSONSchema(contract, { io, unrepresentable: 'any' });
  return schema as SchemaObject;
}

/** Serves /openapi.json and /docs, made on first request from the schemas that check the requests. */
export function serveDocumentation(app: INestApplication, title: string): void {
  const base = new DocumentBuilder()
    .setTitle(title)
    .setVersion(packageVersion)
    .setOpenAPIVersion('3.1.0')
    .addBearerAuth({ type: 'http', bearerFormat: 'key' })
    .build();
  const create = (): OpenAPIObject =>
    SwaggerModule.createDocument(app, base, {
      operationIdFactory: (controller, method) =>
        `${controller.replace('Controller', '').toLowerCase()}_${method}`,
      standardSchemaConverter: (contract, { schemaType }) => ({
        schema: jsonSchemaOf(contract as z.ZodType, schemaType),
      }),
    });
  SwaggerModule.setup('docs', app, create, {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: title,
    // By default the page sends its own address to an outside validator.
    swaggerOptions: { validatorUrl: null },
  });
}
