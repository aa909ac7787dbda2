import { Parameters, type Shape } from '#arguments';
import type { Definition, Described } from '#contracts';
import { limits, textIn } from '#kernel';

/** What an approver needs of a definition, and no more: its words, without its binding or its defaults. */
export function describeTool({ description, parameters }: Definition): Described {
  const tool: Described = { description };
  const waiting: [Shape, Described][] = [[new Parameters(parameters).shape, tool]];
  for (const [shape, described] of waiting) {
    const holder = shape.offered.length > 0 ? shape : shape.items;
    // A schema can refer to itself.
    const names = holder.offered.slice(0, limits.describedArgumentsMax + 1 - waiting.length);
    const fields = names.map((name): [string, Described] => {
      const child = holder.child(name);
      const field = {
        description: textIn(child.annotation('description') ?? child.annotation('title')) || undefined,
      };
      waiting.push([child, field]);
      return [name, field];
    });
    if (fields.length > 0) described.fields = Object.fromEntries(fields);
  }
  return tool;
}
