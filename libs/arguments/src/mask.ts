import {
  changeItems,
  changeMembers,
  isNumber,
  isObject,
  limits,
  mapMembers,
  readJson,
  writeJson,
  type Json,
  type JsonObject,
} from '#kernel';
import { echoCharsMin, hideCutEcho, hideEchoes, masked } from './hide-echoes.js';
import type { Shape } from './schema/shape.js';
import { pathsBelow, type SecretPath } from './secret-paths.js';
import { hideNamedInText } from './secrets/named-in-text.js';
import { isSecretName, readName, type Name } from './secrets/names.js';
import { hideCards, hideShapes, isCardNumber, shortestChars } from './secrets/shapes.js';

/** How one payload is searched. */
interface Pass {
  /** For what was never sent upstream, where hiding too much hides no deed. */
  readonly greedy: boolean;
  /** The names in a tool's result paths count wherever they stand. */
  readonly layoutLost: boolean;
  /** Layers of JSON inside strings. */
  readonly layers: number;
}

const layersMax = 4;
const startsAsJson = /^\s*[[{]/;

/** Gives one call's payloads as they may be stored. A part that holds no secret is given as it is, and not copied. */
export class Masker {
  private readonly secrets = new Set<string>();

  private resultPaths: readonly SecretPath[] = [];
  /** The last names of those paths, for text and messages, in which a result's layout is lost. */
  private readonly resultNames = new Set<string>();

  /** `otherNames` are masked wherever they stand, for arguments that may not follow their schema. */
  constructor(private readonly otherNames?: ReadonlySet<string>) {}

  /** Arguments that are sent lose nothing but their secrets, so a caller cannot hide the rest behind one. */
  maskArguments(value: Json, shape?: Shape, hidden: readonly SecretPath[] = []): Json {
    const pass = { greedy: this.otherNames !== undefined, layoutLost: true, layers: 0 };
    return this.hideFound(this.hideAt(value, hidden), pass, shape);
  }

  /** Adds paths of the result. Arguments are masked first, since these say nothing of them. */
  withResultPaths(paths: readonly SecretPath[]): this {
    this.resultPaths = [...this.resultPaths, ...paths];
    for (const path of paths)
      this.resultNames.add(readName(path.findLast((step) => !/^(\*+|\d+)$/.test(step)) ?? '').plain);
    return this;
  }

  /** As `maskReply`, where the value has the layout that the tool's paths describe. */
  maskResult(value: Json): Json {
    const pass = { greedy: true, layoutLost: false, layers: 0 };
    return this.withoutEchoes(this.hideFound(this.hideAt(value, this.resultPaths), pass));
  }

  /** Also hides the echoes of every secret met so far. */
  maskReply(value: Json): Json {
    return this.withoutEchoes(this.hideFound(value, { greedy: true, layoutLost: true, layers: 0 }));
  }

  withoutEchoes(copy: Json): Json {
    if (this.secrets.size === 0) return copy;
    const secrets = [...this.secrets];
    return hideEchoes(copy, secrets, (text) => hideCutEcho(text, secrets));
  }

  /** For a transcript, which must hide the secrets of all its calls. */
  learnFrom(other: Masker): void {
    for (const name of other.resultNames) this.resultNames.add(name);
    // With room of their own, so that a result full of tokens does not crowd them out.
    for (const secret of other.secrets)
      if (this.secrets.size < 4 * limits.echoedSecretsMax) this.secrets.add(secret);
  }

  /** Bytes cannot be masked without damage, so the most that can be done is not to store them. */
  isEchoedIn(bytes: Buffer): boolean {
    return [...this.secrets].some((secret) => bytes.includes(secret));
  }

  private isSecret({ plain, secret, isAlias }: Name, value: Json, layoutLost = true): boolean | 'marked' {
    // An alias that was not mapped back could stand for any name.
    if (isAlias && this.otherNames) return 'marked';
    if (this.otherNames?.has(plain) || (layoutLost && this.resultNames.has(plain))) return 'marked';
    if (secret === false || value === null || typeof value === 'boolean') return false;
    return secret === true || (typeof value !== 'object' && secret.test(String(value)));
  }

  private hideAt(value: Json, paths: readonly SecretPath[]): Json {
    if (paths.length === 0) return value;
    if (paths.some((path) => path.length === 0)) return this.hide(value);
    if (Array.isArray(value)) {
      const indexed = paths.some(([first = '']) => /^(\d+|\*)$/.test(first));
      return value.map((item, index) =>
        this.hideAt(item, indexed ? [...paths, ...pathsBelow(paths, String(index))] : paths),
      );
    }
    if (!isObject(value)) return value;
    return mapMembers(value, (item, key) => this.hideAt(item, pathsBelow(paths, key)));
  }

  /** `under` is the name of the member that the value is, or is an item of. */
  private hideFound(value: Json, pass: Pass, shape?: Shape, under?: Name): Json {
    if (shape?.secret) return this.hide(value);
    if (typeof value === 'string') {
      // It was never decoded into the object that the schema wants, so its secrets cannot be found.
      if (shape?.mayHoldSecret && !shape.allowsTypeOf(value)) return this.hide(value);
      if (under?.secret instanceof RegExp && under.secret.test(value)) return this.hide(value);
      return value.length < 5 || (under?.isId && /^\d+$/.test(value)) ? value : this.hideInText(value, pass);
    }
    if (isNumber(value)) {
      const isCard = !under?.isId && Number(value) > 1e13 && isCardNumber(String(value));
      return isCard ? this.hide(value) : value;
    }
    if (Array.isArray(value))
      return changeItems(value, (item, index) =>
        followsSecretFlag(value, index)
          ? this.hide(item)
          : this.hideFound(item, pass, shape?.child(index), under),
      );
    return isObject(value) ? this.hideInMembers(value, pass, shape, under) : value;
  }

  private hideInMembers(object: JsonObject, pass: Pass, shape?: Shape, under?: Name): JsonObject {
    let members: [string, Json][] | undefined;
    const hideIn = (item: Json, key: string): Json => {
      const name = readName(key);
      const secret =
        this.isSecret(name, item, pass.layoutLost) ||
        ((name.pairedWith !== undefined || name.plain === 'sha1') &&
          isSecretBeside((members ??= Object.entries(object)), name));
      if (secret) return this.hide(item, secret === 'marked');
      // Numbered members are a list's items.
      const itemOf = key.length < 4 && /^\d+$/.test(key) ? under : name;
      return this.hideFound(item, pass, shape?.child(key), itemOf);
    };
    return changeMembers(object, hideIn, this.shownKey);
  }

  private readonly shownKey = (key: string, index: number): string =>
    key.length > 8 && readName(key).holdsSecret
      ? `${hideShapes(key, (part) => this.hide(part))} ${index}`
      : key;

  private hideInText(text: string, pass: Pass): string {
    // One short word has no secret's shape, and no room for both a name and a value.
    if (text.length < shortestChars && /^[\w.-]*$/.test(text)) return text;
    const found: string[] = [];
    const hide = (secret: string): string => (found.push(secret), masked);
    const isSecret = (name: string, value: () => string): boolean | 'marked' => {
      const read = readName(name);
      return this.isSecret(read, read.secret instanceof RegExp ? value() : '');
    };
    // In what is sent, whatever could be a command stays in sight.
    const hideStart = (secret: string): string => secret.replace(/^(?:(?!\$[({])[^;|&`])+/, hide);
    const hidden = hideNamedInText(hideCards(hideShapes(text, pass.greedy ? hide : hideStart), hide), {
      isSecret,
      hide,
      greedy: pass.greedy,
    });

    // Text cannot show a pair, or a Chinese name that Python has spelt in escapes.
    const mayHoldMore =
      startsAsJson.test(text) && (hidden !== text || /\\u|value"|"--|"(?:keys?|plaintext|sha1)"/i.test(text));
    const embedded =
      mayHoldMore && pass.layers < layersMax && readJson(text, { depthMax: limits.argumentsDepthMax });
    if (!embedded || !embedded.ok) {
      for (const secret of found) this.remember(secret);
      return hidden;
    }
    const inside = writeJson(
      this.hideFound(embedded.value, { ...pass, layoutLost: true, layers: pass.layers + 1 }),
    );
    return inside === writeJson(embedded.value) ? text : inside;
  }

  /** `marked`: the tool says that all of it is secret. Otherwise a user's name or a type inside it is not. */
  private hide(value: Json, marked = true): string {
    this.remember(value, marked);
    return masked;
  }

  private remember(value: Json, marked = true): void {
    if (value === masked) return;
    if (typeof value === 'string' || isNumber(value)) {
      if (String(value).length >= echoCharsMin && this.secrets.size < limits.echoedSecretsMax)
        this.secrets.add(String(value));
    } else if (typeof value === 'object' && value !== null) {
      for (const [key, item] of Object.entries(value))
        if (marked || !/(?:user|login|name|type|kind|role|region|host)$/i.test(key))
          this.remember(item, marked);
    }
  }
}

/** Whether a member beside it shows that it is a secret. */
function isSecretBeside(members: readonly [string, Json][], { pairedWith }: Name): boolean {
  return (
    members.length <= 32 &&
    members.some(([key, item]) =>
      pairedWith
        ? typeof item === 'string' &&
          pairedWith.includes(readName(key).plain) &&
          isSecretName(item) &&
          !item.includes(' ')
        : // Gitea and Forgejo give a new token this way.
          key === 'token_last_eight',
    )
  );
}

/** As in `["--password", "…"]`. */
function followsSecretFlag(items: readonly Json[], index: number): boolean {
  const [flag, item] = [items[index - 1], items[index]];
  return (
    typeof flag === 'string' &&
    typeof item === 'string' &&
    /^--[\w-]+$/.test(flag) &&
    isSecretName(flag) &&
    /^[^-\s]\S*$/.test(item)
  );
}
