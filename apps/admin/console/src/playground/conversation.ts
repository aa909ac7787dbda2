import type { ChatMessage, Invocation, PlaygroundChat, PlaygroundRun, RunStatus } from '#contracts';
import { writeJson } from '#kernel';
import { codeIn, newOnce, NoAnswer, send } from '../api/client.js';
import { remembered } from '../api/tab-memory.js';
import { isOpen } from '../calls/use-statuses.js';
import type { Store } from '../store.js';

export interface Turn {
  readonly asked: string;
  /** Names its run, before any answer has come. */
  readonly once: string;
  /** Missing while the run goes on. */
  readonly answer?: PlaygroundChat & {
    /** Set where the answer never came: how its run ended. */
    readonly lost?: RunStatus;
    /** One of its calls has moved on since. */
    readonly moved?: boolean;
  };
}

/** Each agent has its own. */
export const conversationWith = (agent: string): Store<Turn[]> =>
  remembered<Turn[]>(`chat ${agent}`, () => []);

/** By `once`: the turns that this page is seeing to their end. */
const followed = new Map<string, AbortController>();

export const stop = ({ once }: Turn): void => followed.get(once)?.abort();

/** A turn may have paid a refund that its answer does not tell of, and the model must not pay it again. */
function messagesOf({ asked, answer }: Turn): ChatMessage[] {
  const calls =
    answer?.invocations.map(
      ({ tool, arguments: args, status }) => `${tool} ${writeJson(args ?? {})}: ${status}`,
    ) ?? [];
  const made = calls.length > 0 ? `Its calls now stand so:\n${calls.join('\n')}` : 'It made no calls.';
  const note = answer?.text ? answer.moved && `[${made}]` : `[No answer of this turn was shown. ${made}]`;
  return [
    { role: 'user', content: asked },
    { role: 'assistant', content: [answer?.text, note].filter(Boolean).join('\n\n') },
  ];
}

/** Brings the calls that were still open up to date. One that cannot be read stays as it is. */
export async function refresh(agent: string): Promise<void> {
  const turns = conversationWith(agent);
  const open = turns.value
    .flatMap(({ answer }) => answer?.invocations ?? [])
    .filter(({ status }) => isOpen(status));
  for (const { id, status: before } of open) {
    const { status = before } = await send<Invocation>({ path: `/api/playground/invocations/${id}` }).catch(
      (): Partial<Invocation> => ({}),
    );
    if (status === before) continue;
    turns.set(
      turns.value.map(({ answer, ...turn }) => {
        if (!answer?.invocations.some((call) => call.id === id)) return { ...turn, answer };
        const invocations = answer.invocations.map((call) => (call.id === id ? { ...call, status } : call));
        return { ...turn, answer: { ...answer, invocations, moved: true } };
      }),
    );
  }
}

/** Rejects where nothing ran, and then leaves no turn. */
export async function ask(agent: string, asked: string): Promise<void> {
  const [turns, turn, control] = [conversationWith(agent), { asked, once: newOnce() }, new AbortController()];
  followed.set(turn.once, control);
  turns.set([...turns.value, turn]);
  await refresh(agent);
  const messages = [...turns.value.slice(0, -1).flatMap(messagesOf), { role: 'user', content: asked }];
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
      if (status !== 'running') return { ...run, lost: status };
    } catch (error) {
      if (codeIn(error) === 'not_found') return undefined;
      await new Promise((resolve) => setTimeout(resolve, 3000));
    }
  }
}
