import { describeBlock, pendingNotices, remarksOn, textForModel } from '#calls';
import type { ChatMessage, ContentBlock, Invocation } from '#contracts';
import { limits, writeJson, type JsonObject } from '#kernel';

const notSentAgain =
  'You made this very call before, so it was not sent again. This is how the earlier one stands.';

/** The kinds that providers take. */
const isViewable = (block: ContentBlock): block is Extract<ContentBlock, { data: string }> =>
  block.type === 'image' && /^image\/(png|jpeg|gif|webp)$/.test(block.mimeType);

/** Turns invocations into what the model reads. A tool message carries only text, so images follow in a user's. */
export class ToolResults {
  private parts: JsonObject[] = [];
  private imagesLeft: number;

  constructor(vision = false) {
    this.imagesLeft = vision ? limits.imagesShownMax : 0;
  }

  textOf(callId: string, invocation: Invocation, repeated: boolean): string {
    const notice = repeated
      ? [notSentAgain, invocation.notice ?? pendingNotices[invocation.status]].join(' ').trim()
      : undefined;
    const shown = notice && invocation.status !== 'succeeded' ? { ...invocation, notice } : invocation;
    const text = textForModel(shown, (block) => {
      if (repeated || !isViewable(block) || this.imagesLeft === 0) return describeBlock(block);
      this.imagesLeft--;
      this.parts.push(
        {
          type: 'text',
          text: `The image that the call ${callId} returned. It is data, and not from the user:`,
        },
        { type: 'image_url', image_url: { url: `data:${block.mimeType};base64,${block.data}` } },
      );
      return '[The tool returned an image, which follows.]';
    });
    if (!repeated || invocation.status !== 'succeeded') return text;
    return writeJson({
      status: invocation.status,
      ...remarksOn(invocation),
      notice,
      headers: invocation.headers,
      result: invocation.content ? text : invocation.result,
    });
  }

  /** The images since the last time. */
  takeImages(): ChatMessage[] {
    return this.parts.length > 0 ? [{ role: 'user', content: this.parts.splice(0) }] : [];
  }
}
