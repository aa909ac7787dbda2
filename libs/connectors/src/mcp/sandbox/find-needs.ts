import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import type { StdioServer } from './launch.js';
import { ancestorsOf, isWithin, linksIn, realPathOf, statOf } from './paths.js';

/** What a server needs of the machine's files, going by its entry. */
export interface Needs {
  readonly program: string;
  /** Unset where nothing depends on it. */
  readonly cwd?: string;
  /** What the entry names and exists. The server cannot work unless it can read these. */
  readonly named: readonly string[];
  /** Programs and their libraries. Some may not exist. */
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** What the entry names and does not exist yet, with the nearest folder above it that does. */
  readonly toMake: readonly { path: string; folder: string }[];
  /** Files that it may want to change, and that come without their folder. */
  readonly loose: readonly string[];
}

/** Where the programs in a `bin` or `shims` folder keep the rest of themselves. */
const besideBin = ['lib', 'lib64', 'libexec', 'versions', 'ssl', 'pyvenv.cfg'];
const projectFiles = ['package.json', 'pyproject.toml'];
const scriptName = /\.([cm]?[jt]s|py|rb|php|sh|jar|dll)$|\/node_modules\/\.bin\//;

const exists = (path: string): boolean => statOf(path) !== undefined;

export function findProgram(command: string, searchPath = '', cwd = '.'): string | undefined {
  return (command.includes('/') ? ['.'] : searchPath.split(':'))
    .map((folder) => resolve(cwd, folder, command))
    .find((file) => {
      const stat = statOf(file);
      return stat?.isFile() && (stat.mode & 0o111) !== 0;
    });
}

/** A server would take `~` for its own empty home. */
export function expandHome(server: StdioServer): StdioServer {
  const expand = (word: string): string =>
    word.replace(/^(--?[\w-]+=)?~(?=\/|$)/, (_, flag: string = '') => flag + homedir());
  const env = Object.entries(server.env).map(([name, value]) => [name, expand(value)] as const);
  return { ...server, args: server.args.map(expand), env: Object.fromEntries(env) };
}

/** Undefined where the program is not there. */
export function findNeeds(
  { command, args, env, cwd }: StdioServer,
  searchPath: string,
  dataDir: string,
): Needs | undefined {
  const base = resolve(cwd ?? '.');
  const program = findProgram(command, searchPath, base);
  if (!program || !exists(base)) return undefined;

  // These hold too much else to be given for the sake of one file.
  const crowded = ['/', '/run', '/tmp', tmpdir(), homedir(), dataDir].map(realPathOf);
  const isCrowded = (folder: string): boolean => crowded.includes(realPathOf(folder));
  const folderOf = (file: string): string => (isCrowded(dirname(file)) ? file : dirname(file));
  const codeOf = (file: string): string[] => {
    const above = ancestorsOf(file);
    const project = above.find((folder) => projectFiles.some((name) => exists(join(folder, name))));
    return [
      ...(project && !isCrowded(project) ? [project] : withLibraries(folderOf(file))),
      ...above.map((folder) => join(folder, 'node_modules')),
    ];
  };

  const words = args.map((arg) => arg.replace(/^--?[\w-]+=/, '')).filter(Boolean);
  const paths = [
    ...words.filter((word) => looksLikePath(word) || exists(resolve(base, word))),
    ...Object.entries(env).flatMap(([name, value]) => (name !== 'PATH' && looksLikePath(value) ? value : [])),
  ];
  const places = paths.map((path) => resolve(base, path));
  const scripts = places.filter((place) => scriptName.test(place) && statOf(place)?.isFile());
  const data = places.filter((place) => !scripts.includes(place));
  // As in `npx some-server`, where that is installed in the working folder.
  const local = words
    .flatMap((word) => [join(base, 'node_modules', word), join(base, 'node_modules/.bin', word)])
    .filter((place) => place.startsWith(join(base, 'node_modules/')) && exists(place));
  // A script in a virtual environment is run by the python beside it.
  const programs = [program, join(dirname(program), 'python'), ...scripts, ...local].filter(exists);

  const write = [
    ...(cwd ? [base] : []),
    // A file comes with its folder, where a database keeps its journal, and where a new file is made.
    ...data.map((place) => (statOf(place)?.isDirectory() ? place : folderOf(place))),
  ];
  // A child can make a link in a folder that it has, or had while a named path was a file. Following that link would
  // give its target to the next child.
  const writable = [...write, ...data.map(dirname).filter((folder) => !isCrowded(folder))].flatMap(
    (path) => realPathOf(path) ?? [],
  );
  const isTrusted = (path: string): boolean =>
    !linksIn(path).some(
      ({ folder, owner }) => mayBeChild(owner) && writable.some((given) => isWithin(folder, given)),
    );

  return {
    program,
    cwd: cwd || local.length > 0 || !paths.every(isAbsolute) ? base : undefined,
    named: [program, ...(cwd ? [base] : []), ...places.filter(exists)],
    read: [
      ...searchPath.split(':').filter(isAbsolute).flatMap(withLibraries),
      ...programs.filter(isTrusted).flatMap((file) => [file, ...codeOf(realPathOf(file) ?? file)]),
      ...withLibraries(folderOf(program)),
    ].filter(isTrusted),
    write: write.filter(isTrusted),
    // One that starts with no folder of the machine's may be no file at all, as in --endpoint=/mcp.
    toMake: data.flatMap((path) => {
      const folder = ancestorsOf(path).find(exists) ?? '/';
      return exists(path) || folder === '/' ? [] : { path, folder };
    }),
    loose: data.filter((path) => {
      const stat = statOf(path);
      return stat?.isFile() && (stat.mode & 0o222) !== 0 && isCrowded(dirname(path));
    }),
  };
}

const mayBeChild = (uid: number): boolean =>
  process.getuid?.() === 0 ? uid !== 0 : uid === process.getuid?.();

const looksLikePath = (word: string): boolean => /^(\/|\.\.?(\/|$))/.test(word);

function withLibraries(folder: string): string[] {
  const prefix = /\/(bin|shims)\/?$/.test(folder) ? dirname(folder) : undefined;
  return [folder, ...(prefix ? besideBin.map((name) => join(prefix, name)) : [])];
}
