const KiB = 1024;
const MiB = 1024 * KiB;
const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;

export const unitMs = { s: second, m: minute, h: hour, d: 24 * hour, w: 7 * 24 * hour } as const;

/** Every bound on input, time and memory. docs/limits.md lists those that users meet. */
export const limits = {
  // Requests
  /** Room for arguments at their limit, escaped into a string, or for a batch of large calls. */
  callBodyBytesMax: 8 * MiB,
  /** Also bounds what YAML aliases expand to. */
  manifestBytesMax: 32 * MiB,
  /** YAML takes about a hundred times its size to parse. */
  yamlHeapMegabytesMax: 4096,
  yamlMsMax: 2 * minute,
  adminBodyBytesMax: 64 * KiB,
  /** Deep enough for a schema of arguments at their own limit, shallow enough for the stack. */
  documentDepthMax: 160,
  /** Longer numbers make exact arithmetic slow, and no real id or amount has them. */
  numberDigitsMax: 400,
  /** A slow client holds a socket and a buffer. Anyone can send headers, so those get less time. */
  headersReceiveMs: 10 * second,
  requestReceiveMs: 2 * minute,
  replySendMs: 2 * minute,
  /** Longer than any call waits in silence. */
  connectionSilentMsMax: 15 * minute,
  connectionsMax: 30_000,
  /** Linux's own default cap. Past it, a client waits a second or more to try again. */
  acceptBacklog: 4096,
  startsInTurnMax: 4,
  /** Enough for ten times the load. Past that, refusals wait, and calls keep a share of the process. */
  refusalsInTurnMax: 64,
  /** Each holds a few kB. Past this, they are answered at once. */
  waitingRefusalsMax: 16_384,
  acceptTurnsMax: 32,
  /** One principal can have half. That is a third of a second of small calls. */
  waitingRequestsMax: 2048,
  /** Bodies and replies that a process holds at once. Past this, requests are shed and replies wait. */
  heldBytesMax: 256 * MiB,
  /** What a request is taken to hold besides a large body or reply. */
  heldBytesEach: 32 * KiB,
  /** A request that counts for no more than this is served when its principal's stalled replies fill its share. */
  heldBytesSmall: 128 * KiB,
  /** The most that one request counts for. Under half, where a principal's large requests stop. */
  heldBytesEachMax: 112 * MiB,
  /** Of each kind of request that has no principal: refusals, probes and pages. About a twentieth of a core. */
  strangersPerSecond: 500,
  failedLookupsPerSecond: 100,
  /** Pipelined on one connection. Past this, it is closed. */
  pacedRequestsEachMax: 16,
  knownCredentialsMax: 50_000,
  /** As many as OpenAI lets a request offer. */
  toolCallsMax: 128,
  endUserCharsMax: 256,
  pageItemsDefault: 100,
  pageItemsMax: 1000,
  /** A page of records ends early once its payloads reach this. */
  pagePayloadBytesMax: 16 * MiB,
  /** A model or a person acts on the first few; the rest are counted. */
  problemsShownMax: 50,
  warningsShownMax: 50_000,
  /** Longer text is not matched against the templates of sentences, and stays English. */
  recognizedCharsMax: 2000,

  // Arguments
  argumentsBytesMax: 1 * MiB,
  argumentsDepthMax: 64,
  /** One round for each layer of JSON inside a string, and one for filler. */
  repairRoundsMax: 5,
  /** Bad values in one call that are worth trying to mend. */
  repairsMax: 20_000,
  /** Repairs past this are noted by their kind alone. */
  repairsListedMax: 100,
  /** Recursive unions take exponential time, and validation holds the event loop. */
  validationMsMax: 500,
  /** Characters times compiled size: the worst case of one match, which cannot be interrupted. */
  patternStepsMax: 16_000_000,
  /** The expressions behind `format` are not linear. */
  formatCharsMax: 8 * KiB,

  // Definitions
  manifestEntriesMax: 100_000,
  schemaBytesMax: 512 * KiB,
  /** Subschemas in one definition. Its first call compiles them all, on the event loop. */
  schemaNodesMax: 5000,
  /** Subschemas being applied inside each other, which the stack must hold. Real ones take a few for each level of a value. */
  evaluationDepthMax: 512,
  /** Each value that is worth repairing may fail in several branches of a union. */
  validationErrorsMax: 200_000,
  /** Repair, masking and what a model is shown each read a referenced schema again at every place that uses it. */
  schemaExpandedSizeMax: 500_000,
  /** A subschema is copied for each meaning that the dynamic anchors can have when it is reached. */
  schemaCopiesMax: 20_000,
  /** Instructions that the patterns of one schema compile to, which its first calls wait for. */
  schemaPatternsSizeMax: 500_000,
  patternCharsMax: 2 * KiB,
  /** Instructions that a pattern compiles to. */
  patternSizeMax: 20_000,
  descriptionCharsMax: 16 * KiB,
  /** Keywords, examples, roles of a principal, headers, picked paths. */
  shortListItemsMax: 1000,
  /** Rules in a role, names in a rule, values after `in`. */
  longListItemsMax: 10_000,
  shortTextCharsMax: 2 * KiB,
  headerValueCharsMax: 8 * KiB,
  /** Of a reply's headers, the caller gets this many, and this much text in all. */
  replyHeadersMax: 20,
  replyHeaderCharsMax: 8 * KiB,
  /** Room for a system's whole bundle of CAs. Also the most that a secret's file may hold. */
  pemCharsMax: 512 * KiB,
  /** Keeps the search for tools that read alike linear when thousands share a template. */
  lookalikeComparisonsMax: 64,

  // Upstreams
  inlineTimeoutMsDefault: 10 * second,
  inlineTimeoutMsMax: 10 * minute,
  connectMsMax: 10 * second,
  sessionTicketMsMax: 1 * second,
  tlsProbeMsMax: 1 * second,
  /** For the address check of a name that a proxy will look up. Behind a proxy, outside names often get no answer. */
  proxiedLookupMsMax: 2 * second,
  proxiedLookupKeptMs: 30 * second,
  /** Half of the shortest idle timeout that servers commonly have. The rest is for the network. */
  upstreamIdleMsMax: 500,
  /** Common servers refuse longer request lines. */
  urlCharsMax: 16 * KiB,
  /** Before and after decompression. Reading stops here. */
  replyBytesMax: 16 * MiB,
  resultBytesDefault: 64 * KiB,
  /** Leaves room for the note that says a result was cut. */
  resultBytesMin: 64,
  resultBytesMax: 8 * MiB,
  /** Binary replies never reach a model as text, so their default is higher. */
  binaryBytesDefault: 4 * MiB,
  errorBodyBytesMax: 2 * KiB,
  expressionCharsMax: 1000,
  /** Powers and functions in one expression. Each can take milliseconds. */
  expressionSlowStepsMax: 30,

  /** For a token, or an MCP handshake. A stdio server may first have to install itself. */
  handshakeMsMax: 10 * second,
  stdioStartMsMax: 60 * second,
  stdioServersMax: 32,
  stdioBackoffMsMax: 30 * second,
  /** Of one stdio server, in one process. Past this, a caller who has none is refused. */
  stdioChildrenMax: 16,
  /** With one HTTP server, from one process. Past this, the least recently used is closed. */
  mcpSessionsMax: 1000,
  mcpSessionIdleMs: 10 * minute,
  mcpSessionSweepEveryMs: 1 * second,
  /** For a server to answer that a session is over, or for its process to end. */
  mcpSessionEndMsMax: 2 * second,
  /** For an answer to server/discover, which some old servers ignore. Well within a call's default timeout. */
  mcpProbeMsMax: 4 * second,
  mcpRedirectsMax: 5,
  /** Of a server's own words, in the cause of a failure. */
  mcpQuoteCharsMax: 300,
  /** How long a new session waits for its event stream. Some servers send no headers before their first event. */
  mcpStreamOpenMsMax: 250,
  /** Tries in a row to open a session's event stream that bring nothing. The pause between them doubles. */
  mcpStreamTriesMax: 6,
  mcpStreamPauseMsMin: 100,
  mcpStreamPauseMsMax: 30 * second,
  /** An event that arrives while no request of ours is open. A longer one is dropped. */
  mcpIdleEventBytesMax: 64 * KiB,
  /** Our answers to a server's own requests, such as pings, that one session sends at once. More are dropped. */
  mcpOwnAnswersMax: 8,
  /** For remembering who had a session, to tell them that it has ended. About 40,000 callers. */
  mcpCallersBytesMax: 8 * MiB,
  /** Long enough for the clocks of two machines to differ. */
  identitySeconds: 60,

  // Imports
  importBytesMax: 32 * MiB,
  /** For one operation. Past these, what lies deeper is left for the upstream to check. */
  importedSchemaNodesMax: 2000,
  importedSchemaBytesMax: 200 * KiB,
  /** How many earlier forms of a tool's source are remembered, for an import after a rollback. */
  importHistoryMax: 10,
  importedToolsMax: 20_000,
  /** A parent with more children than this is imported as it is written. */
  discriminatorChildrenMax: 100,
  /** The spellings of one path that its enums give, when an import looks for paths that a value could lead to. */
  pathVariantsMax: 8,
  /** The longer paths that an import lists for one parameter of a write. Past that, the parameter takes no slash. */
  longerPathsMax: 300,
  /** What `toolgate import` reads for one document, and how long it waits for each over HTTP. */
  importFilesMax: 5000,
  importFetchMsMax: 60_000,
  importRedirectsMax: 5,
  mcpListPagesMax: 1000,
  mcpListMsMax: 60 * second,
  driftCheckSecondsDefault: 300,
  driftPollMs: 1 * second,
  /** How long an MCP client may keep its list of tools. */
  mcpListTtlMs: 10 * second,

  // Failing upstreams
  retriesDefault: 2,
  retriesMax: 10,
  backoffMsFirst: 200,
  backoffMsMax: 10 * second,
  /** Calls in a row, each with its retries spent. One caller's bad luck seldom makes so many. */
  breakerFailuresMax: 10,
  breakerOpenMs: 5 * second,
  /** Requests in flight to one upstream, from one process. */
  upstreamConcurrencyDefault: 256,
  cacheBytesMax: 64 * MiB,
  /** Slots times bytes bounds the cache in Redis, which must not evict and also holds the queue. */
  sharedCacheSlots: 8192,
  sharedCacheEntryBytesMax: 16 * KiB,
  /** A slower cache is worse than none. */
  sharedCacheMsMax: 200,
  /** For a rate's window, a cached result, or a wait for approval. */
  periodSecondsMax: 31 * 24 * 60 * 60,

  // Calls that wait
  queuedTimeoutMsDefault: 10 * minute,
  queuedTimeoutMsMax: 24 * hour,
  /** Between two looks at an upstream's job. */
  pollMsDefault: 1 * second,
  pollMsMin: 10,
  pollMsMax: 1 * hour,
  /** For one look. A call that resumes past its deadline also gets this long, since its job may have ended. */
  pollAnswerMsMax: 30 * second,
  /** Refusals in a row, after which a job's end cannot be learnt. A new job may be unknown for a moment. */
  pollRefusalsMax: 5,
  queueWaitMsDefault: 1 * hour,
  approvalSecondsDefault: 24 * 60 * 60,
  /** A tool's calls that wait, for a worker or for approval. */
  toolQueueDefault: 10_000,
  toolConcurrencyDefault: 32,
  /** Half of a worker, so that one tool never fills it. */
  toolConcurrencyMax: 512,
  workerConcurrency: 1024,
  /** A job only has a worker look at a queue, and ends at once. */
  jobsAtOnceMax: 8,
  /** A process that has not renewed a call's lease for this long counts as dead. */
  leaseMs: 10 * second,
  leaseRenewEveryMs: 2 * second,
  /** So that a call that kills its worker does not go on to kill them all. */
  claimsMax: 5,
  sweepEveryMs: 1 * second,
  rateCleanupEveryMs: 10 * minute,
  openCallKeptMs: 24 * hour,
  /** For a free connection, and again for the answer. */
  callReadMsMax: 8 * second,
  callsReadTogetherMax: 100,
  callsStartedTogetherMax: 32,
  /** Of one tool's queue, in one look. Enough for the most calls that a tool may run. */
  queuePagesMax: 32,
  callsForgottenTogetherMax: 20_000,
  /** Jobs handed to a queue that has not answered. Workers poll for any left out. */
  enqueuesPendingMax: 1000,
  /** Between two jobs for one queue. Where the process has a worker of its own, jobs only bring help. */
  jobPauseMs: 10,
  jobPauseMsBesideWorker: 100,
  enqueueMsMax: 2 * second,
  /** A queue whose oldest call has waited this long is reported. Longer than a lease, and than an open breaker's pause. */
  queueSlowMs: 15 * second,
  /** In progress in one process. Others' calls may have to wait behind so many. */
  principalCallsMax: 4096,
  repeatsRecordedMax: 100,
  idempotencyKeyCharsMax: 256,
  waitSecondsMax: 300,
  /** Under the 30 s at which many clients and proxies give up. */
  toolCallsWaitMs: 25 * second,
  /** Time enough for an approver who is at hand. get_invocation waits longer. */
  mcpApprovalWaitMs: 10 * second,
  cancelWaitMs: 5 * second,
  /** Past this, a request to wait is answered at once. */
  waitersMax: 20_000,
  /** A request that waits for a call reads it after this long, should it have missed word of its end. */
  waitRecheckMs: 100,
  webhookPollMs: 1 * second,
  webhookMsMax: 5 * second,
  /** With a doubling pause, about four and a half hours of trying. */
  webhookAttemptsMax: 15,

  // Workflows
  workflowStepsMax: 32,
  /** Workflows inside workflows, the outermost included. */
  workflowDepthMax: 4,
  /** Over all those levels, so that one call cannot become thousands. */
  workflowCallsMax: 100,
  workflowBytesMax: 64 * KiB,
  /** Places of secrets that are followed through a workflow. Past this, the whole value counts as one. */
  secretPathsMax: 100,

  // Routing
  /** Models choose best among five to eight tools. */
  routedToolsDefault: 8,
  routedToolsMax: 128,
  /** Of a request, and of each field of a tool; twice this of its examples. */
  routedCharsMax: 4000,
  clausesMax: 16,
  /** Words, or Chinese characters. A longer keyword still counts as text. */
  keywordUnitsMax: 16,

  // Agents
  /** A conversation may hold images. */
  chatBodyBytesMax: 32 * MiB,
  chatMessagesMax: 10_000,
  /** Reading each takes about a microsecond, on the event loop. */
  chatValuesMax: 200_000,
  /** How long after a run its client's automatic retry may arrive. */
  retryWindowMs: 60 * minute,
  turnsDefault: 8,
  turnsMax: 64,
  /** How far a repeated request looks for an occurrence of a call that ran, past those that did nothing. */
  occurrencesAheadMax: 32,
  /** Of silence from a model. One that thinks before it answers can take minutes. */
  modelTimeoutMsDefault: 2 * minute,
  modelTimeoutMsMax: 10 * minute,
  /** A stream spends some hundred bytes on each token. */
  modelReplyBytesMax: 64 * MiB,
  /** Past this, a fallback or an error serves the person who waits better. */
  modelRetryPauseMsMax: 20 * second,
  fallbacksMax: 8,
  instructionsCharsMax: 64 * KiB,
  refusePatternsMax: 32,
  /** A run that has no outcome after this long died with its process. */
  runMsMax: 30 * minute,
  /** Earlier messages that routing reads, for a follow-up that names no tool's words. */
  routedMessagesMax: 12,
  /** Subschemas of one tool that a model is shown. Inlining references can multiply them. */
  modelSchemaNodesMax: 1000,
  /** Providers refuse schemas nested past ten levels. */
  modelSchemaDepthMax: 8,
  /** Of one tool's schema as a model is shown it. Every turn pays for it, about 8,000 tokens at most. */
  modelSchemaBytesMax: 32 * KiB,
  /** In a schema past that size: one description, default or list of choices. */
  modelValueCharsMax: 8192,
  /** What a top-level argument keeps of its description while deeper parts can still be cut. */
  modelDescriptionCharsMin: 200,
  /** The newest versions of a tool whose aliases every version understands. Its first call reads them all. */
  aliasVersionsMax: 10,
  /** In one refusal. */
  aliasesExplainedMax: 50,
  /** From tools, in one run. Each is sent again with every later turn. */
  imagesShownMax: 16,
  streamKeepAliveMs: 2 * second,
  /** Until then a failure can still be an HTTP status, which clients handle best. */
  streamStartMsMax: 15 * second,
  storedMessageBytesMax: 64 * KiB,
  /** For a run's input, and again for its turns. */
  storedTranscriptBytesMax: 2 * MiB,

  // Releases
  rolloutStepsMax: 20,
  /** The most calls that one caller counts for in a verdict. Callers differ, and each stays in one arm. */
  callerWeightMax: 12,
  /** Callers remembered for each signal and arm of a step. */
  rolloutCallersMax: 50_000,
  verdictEveryMs: 500,
  /** Short, so that a dead judge delays a rollback by little. */
  verdictLeaseMs: 1500,
  /** An outcome that commits this much later than its time is still counted. */
  verdictOverlapMs: 2 * second,
  statisticsMsDefault: 24 * hour,
  previewRecordsMax: 100_000,

  // Audit
  storedResultBytesMax: 1 * MiB,
  storedNameCharsMax: 256,
  /** Hiding a secret's echoes costs one pass over the payload for each. */
  echoedSecretsMax: 256,
  /** Of the other payloads of their workflows that are searched for secrets, when a page of steps is read. */
  workflowSecretsBytesMax: 16 * KiB,
  workflowSecretsPayloadsMax: 4000,
  commitEntriesMax: 1000,
  commitBytesMax: 16 * MiB,
  /** Batches shrink to this while commits are slow. */
  commitBytesMin: 256 * KiB,
  /** Past this, a commit counts as failed and its calls are refused. */
  commitMsMax: 3 * second,
  /** Records waiting for a commit. Past this, new calls are shed. */
  pendingBytesMax: 128 * MiB,
  pendingEntriesMax: 20_000,
  commitRetryMs: 500,
  /** How long after its id a record may still commit, clock skew between replicas included. */
  lateRecordMsMax: 30 * second,
  partitionMonthsAhead: 3,
  partitionCheckEveryMs: 60 * minute,
  /** Twice this, and the sealing itself, stay within the promised 5 s. */
  sealEveryMs: 2 * second,
  sealRowsMax: 5000,
  /** Few enough to be garbage before the collector has moved them. */
  sealReadRowsMax: 1000,
  /** Verifying one record steps over the blocks that cannot list it: 15,000 in a year of constant calls. */
  sealsInBlock: 1024,
  /** A row that has waited this long is no longer protected by anything but its MAC. */
  sealOverdueMs: 1 * minute,
  /** Of each reason. */
  verifyProblemsMax: 1000,
  retentionCheckEveryMs: 10 * minute,
  /** Calls queue behind the lock that dropping a partition takes. */
  retentionLockMsMax: 100,
  /** Replicas' clocks may differ by this much, and a search or a verification still misses nothing. */
  clockSkewMsMax: 24 * hour,

  // Searching the audit
  searchMsMax: 10 * second,
  /** How many calls a tail remembers, so as not to print one twice unchanged. */
  tailRememberedMax: 10_000,
  /** However many auditors search, they cannot take all of Postgres. */
  searchConnectionsMax: 3,
  argumentFiltersMax: 16,
  /** A filter with fewer matches than this leads its search. */
  rareCallsMax: 3000,
  /** A call with more values, or a longer path, is not indexed, and every search by argument reads it. */
  indexedValuesMax: 1000,
  indexedPathCharsMax: 512,
  minuteRollupsKeptMs: 48 * hour,
  statisticsPointsMax: 1500,
  statisticsGroupsMax: 100,
  /** Few enough to be garbage before the collector has moved them. */
  exportPageItems: 100,
  /** Parsed, a payload takes ten times its size. */
  exportPageBytesMax: 512 * KiB,
  /** Excel breaks the row of a cell past 32,767. */
  csvCellCharsMax: 32_000,

  // Sign-in
  /** OpenID Connect's own bound. */
  subjectCharsMax: 255,
  providerMsMax: 5 * second,
  providerReplyBytesMax: 1 * MiB,
  /** A key that the provider withdraws is trusted for this long at most. */
  providerKeysKeptMs: 5 * minute,
  /** Tokens with made-up key ids cost the provider no more than a request in this time. */
  providerKeysPauseMs: 2 * second,
  /** For a token that starts in the future. Its expiry gets none. */
  tokenClockToleranceSeconds: 30,
  tokenCacheMs: 30 * second,
  tokenCacheBytesMax: 16 * MiB,
  /** A working day. Claims are read again only at the next sign-in. */
  sessionMs: 12 * hour,
  sessionsPerPrincipalMax: 50,
  signInMsMax: 10 * minute,
  /** A link stays in a terminal's history. */
  signInLinkMs: 1 * hour,

  // The console
  /** Recent enough to say that an upstream is down now. */
  outageWindowMs: 10 * minute,
  attentionItemsMax: 20,
  /** Fewer failures of one tool may be a caller's mistake. */
  failingToolCallsMin: 3,
  /** Of the newest runs, to tell whether a model is failing. */
  recentRunsMax: 500,
  namesInWarningMax: 20,
  suggestedNamesMax: 8,
  /** In one request, so that its URL fits in the headers. */
  callIdsMax: 200,
  /** Of the arguments that an approver is shown descriptions of. */
  describedArgumentsMax: 1000,
  /** Of the SSO claims that a record keeps. Past it, it keeps none. */
  recordedClaimsCharsMax: 16_384,

  // Replicas
  snapshotPollMs: 400,
  /** A replica that cannot confirm its revision for this long may be honouring a revoked key. */
  snapshotStaleMs: 10 * second,
  writeProbeEveryMs: 2 * second,
  listenCheckEveryMs: 2 * second,
  /** Calls queue behind a lock that a migration waits for, and this is less than their commit may take. */
  migrationLockMsMax: 1500,
  migrationPauseMs: 3 * second,
  databaseConnectMsMax: 2 * second,
  databaseQueryMsMax: 60 * second,
  databaseIdleMs: 60 * second,
  /** Behind a pooler. Less than the pause of the periodic jobs, so that processes can take turns on its connections. */
  pooledIdleMs: 100,
  /** Behind a pooler, a connection this old is closed at its release, so that a busy process cannot starve the others. */
  pooledLifetimeMs: 500,
  /** The same two after a wait in the pooler's queue, where others now wait. */
  pooledIdleWhenFullMs: 5,
  pooledLifetimeWhenFullMs: 100,
  /** A shorter delay does not count as such a wait. */
  pooledQueueMsMin: 50,
  /** How many replicas can share one connection of a pooler, besides those that they keep. */
  replicasPerSharedConnectionMax: 2,
  /** What `doctor` or a backup needs at once. */
  sharedConnectionsMin: 2,
  /** How long a check of the pooler's room holds its connections. Less than others wait for one, so that they do not fail. */
  roomHeldMsMax: 1 * second,
  /** A long query elsewhere can make one such check fail. */
  roomTriesMax: 2,
  /** How long a start waits while other replicas check the pooler's room. */
  roomCheckWaitMsMax: 10 * second,
  /** How long a login waits in a pooler's queue. More than PgBouncer's `query_wait_timeout`, so that PgBouncer ends it. */
  pooledWaitMsMax: 130 * second,
  /** The silence after which TCP checks that Postgres or its pooler is still there. */
  databaseKeepAliveMs: 10 * second,
  /** How long the check of a pooler's mode waits for its notification. */
  poolerCheckMs: 1 * second,
  /** How long a pool keeps to the second way of `sslmode=prefer` or `allow`, before it tries the first again. */
  tlsFallbackMs: 60 * second,
  /** After this long without an answer, a connection counts as dead. BullMQ waits for a job for up to 10 s. */
  redisSilenceMsMax: 15 * second,
  redisSlotsRefreshMs: 5 * second,
  redisRetryMsMax: 1 * second,
  changeMsMax: 5 * minute,
  /** Long work yields this often, so that calls in the same process keep moving. */
  workSliceMsMin: 2,
  workSliceMsMax: 200,
  /** Of a large text, read in one tick. */
  jsonSliceChars: 128 * KiB,
  /** A reply this large is read in slices, and after any others of its size. */
  largeReplyBytes: 1 * MiB,
  repeatedLogEveryMs: 10 * second,
  /** Together, under the 30 s that orchestrators give between SIGTERM and SIGKILL. */
  noticeSecondsDefault: 5,
  drainSecondsDefault: 20,
  stopMsMax: 8 * second,
  /** How long a stop waits for the collector to take the last spans. */
  lastTracesMsMax: 2 * second,
  /** Tools with metrics of their own, in one process. The rest share a label. */
  meteredToolsMax: 200,
  clockSkewWarnedMs: 1 * second,
  checkMsMax: 5 * second,
  /** By doctor, where each may start a process. */
  upstreamsCheckedTogetherMax: 16,
} as const;
