import type { ChatMessage, PlaygroundChat, PlaygroundRun } from '#contracts';
import { writeJson } from '#kernel';
import { codeIn, newOnce, NoAnswer, send } from '../api/client.js';
import { remembered } from '../api/tab-memory.js';
import type { Store } from '../store.js';

export interface Turn {
  readonly asked: string;
  /** Names its run, before any answer has come. */
  readonly once: string;
  /** Missing while the run goes on. */
  readonly answer?: PlaygroundChat & { readonly cut?: true };
}

/** Each agent has its own. */
export const conversationWith = (agent: string): Store<Turn[]> =>
  remembered<Turn[]>(`chat ${agent}`, () => []);

/** By `once`: the turns that this page is seeing to their end. */
const followed = new Map<string, AbortController>();

export const stop = ({ once }: Turn): void => followed.get(once)?.abort();

/** A turn that gave no answer may still have paid a refund, which the model must not pay again. */
function messagesOf({ asked, answer }: Turn): ChatMessage[] {
  const calls =
    answer?.invocations.map(
      ({ tool, arguments: args, status }) => `${tool} ${writeJson(args ?? {})}: ${status}`,
    ) ?? [];
  const made = calls.length > 0 ? `It made these calls:\n${calls.join('\n')}` : 'It made no calls.';
  return [
    { role: 'user', content: asked },
    { role: 'assistant', content: answer?.text || `[This turn ended without an answer. ${made}]` },
  ];
}

/** Rejects where nothing ran, and then leaves no turn. */
export async function ask(agent: string, asked: string): Promise<void> {
  const [turns, turn, control] = [conversationWith(agent), { asked, once: newOnce() }, new AbortController()];
  const messages = [...turns.value.flatMap(messagesOf), { role: 'user', content: asked }];
  followed.set(turn.once, control);
  turns.set([...turns.value, turn]);
  const sent = send<PlaygroundChat>({
    path: `/api/playground/chat?once=${turn.once}`,
    body: { agent, messages },
    signal: control.signal,
  });
  await settle(
    turns,
    turn,
    sent.catch(async (error: Error) => {
      const found = error instanceof NoAnswer ? await lookUp(turn) : undefined;
      if (found) return found;
      throw error;
    }),
  );
}

/** For a turn that was under way when the page was reloaded. */
export function resume(agent: string): void {
  const turns = conversationWith(agent);
  for (const turn of turns.value.filter(({ answer, once }) => !answer && !followed.has(once))) {
    followed.set(turn.once, new AbortController());
    void settle(turns, turn, lookUp(turn));
  }
}

async function settle(turns: Store<Turn[]>, { once }: Turn, coming: Promise<Turn['answer']>): Promise<void> {
  let answer: Turn['answer'];
  try {
    answer = await coming;
  } finally {
    followed.delete(once);
    turns.set(
      turns.value.flatMap((turn) => (turn.once === once ? (answer ? { ...turn, answer } : []) : turn)),
    );
  }
}

/** Waits for the run's end, since a write that is under way is never cut short. Undefined where it never began. */
async function lookUp({ once }: Turn): Promise<Turn['answer']> {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 700));
    try {
      const { status, ...run } = await send<PlaygroundRun>({ path: `/api/playground/chat/${once}` });
      if (status !== 'running') return { ...run, cut: true };
    } catch (error) {
      if (codeIn(error) === 'not_found') return undefined;
      await new Promise((resolve) => setTimeout(resolve, 3000));
    }
  }
}
