import { sayWith } from '#kernel';

export const sentences = {
  document_openapi: 'OpenAPI document',
  import_no_list: '{name} has kind: {kind}, and so has no list of tools.',
  import_needs_document: '{name} is an HTTP upstream, so the import needs its OpenAPI document.',
  import_takes_no_document: '{name} is an MCP server, which lists its own tools. Send no document.',
  import_credentials_unreadable: 'The credentials of {name} cannot be read.',
  import_list_failed: 'The tools of {name} could not be listed: {cause}.',
  import_upstream_exists: '{name} exists, and an import does not change an upstream. Leave out upstream.',
  import_nothing_fits: 'Nothing fits include.',
  import_nothing_fits_remembered:
    'Nothing fits the include of the last import. Give another, or include: {} (--all) for everything.',
  import_too_much:
    'These tools come to more than {bytes} or {tools} tools. Import a part of them, with include.',
  import_twin: '{twin} does the same, and its rules and policies do not cover this one',
  import_rolled_back:
    'version {version} came from this source and was rolled back, so it is not made again. To serve it after all, run: toolgate release {tool} {version}',
  import_outdated: '{tool} can no longer follow its source, since {reason}.',
  import_outdated_more: '{first} {rest}',
  import_note_at: '{path} {note}',
  import_problem_at: '{path}: {problem}',
  import_problems: '{problems:clauses}',
  skipped_retired: 'its tool {name} was retired. Import with restore to bring it back',
  skipped_listed_twice: 'it is listed twice',
  skipped_no_name: 'it has no name',
  skipped_no_schema: 'its inputSchema is not a schema',
  skipped_task_only: 'it runs only as a task, which the gateway does not offer',
  skipped_no_operation: 'it is not written out as an operation',
  skipped_outside_reference:
    'it refers to {reference}, and outside references are never fetched by the server. toolgate import bundles the files beside a document',
  skipped_dead_reference: 'its reference {reference} leads to nothing',
  skipped_other_server:
    "it is served at {url}, and not at the document's server. Import it into an upstream with that URL",
  skipped_body_type: 'a body of {type} cannot be written',
  skipped_trace: "TRACE would echo the upstream's credentials",
  skipped_bad_parameter: 'its parameter {name} has no name or no known place',
  parameter_without_name: 'without a name',
  skipped_large_unions: 'its unions are too large to find the read-only properties in them',
  openapi_not_a_document: 'This is not an OpenAPI document: it has no openapi or swagger field at its top.',
  other_collection:
    'This is a {app} collection, and not an OpenAPI document. Convert it to OpenAPI, and import that.',
  other_description:
    'This is a description in {format}, and not an OpenAPI document. Convert it to OpenAPI, or write its tools in a manifest.',
  other_har:
    'This is a HAR recording of requests, and not an OpenAPI document. Convert it to OpenAPI, without the cookies and tokens in it.',
  other_asyncapi:
    'This is an AsyncAPI document, and not an OpenAPI document. It describes messages on channels, which cannot be called as tools.',
  other_tools:
    'This is a list of {vendor} tools, and not an OpenAPI document. It does not say where calls go, so each tool needs an http binding in a manifest.',
  other_mcp_tools:
    'This is a list of MCP tools, and not an OpenAPI document. Import from the MCP server itself, with its URL and no document.',
  other_mcp_settings:
    "These are an MCP client's settings, and not an OpenAPI document. Import from each MCP server itself, with its URL and no document.",
  other_manifest: 'This is a Toolgate manifest, and not an OpenAPI document. Apply it with toolgate apply.',
  other_schema:
    "This is a JSON Schema, and not an OpenAPI document. It has no operations, but can be a tool's parameters in a manifest.",
  other_index:
    'This is a list of documents, and not an OpenAPI document. Import one of them, such as {address}.',
  other_page:
    'This is an HTML page, and not an OpenAPI document. It may be a sign-in page, or a page that shows the file: import the raw JSON or YAML.',
  other_viewer:
    'This is the HTML page of a viewer such as Swagger UI, and not an OpenAPI document. Import the JSON or YAML that it loads, often /openapi.json or /v3/api-docs.',
  other_viewer_of:
    'This is the HTML page of a viewer such as Swagger UI, and not an OpenAPI document. Import the one that it loads: {address}',
  openapi_other_version: 'This is OpenAPI {version}. Swagger 2.0 and OpenAPI 3.0 and 3.1 can be imported.',
  openapi_no_paths:
    'This OpenAPI document has no paths, so there is nothing to import. Some servers list them only for a request with credentials.',
  openapi_base_path:
    "the document's paths begin with {path}, which the upstream's URL lacks. Unless a proxy adds it, change that URL to {url}",
  openapi_dead_reference: '{reference} points to nothing, so any value is accepted there',
  openapi_keyword_unchecked: '{keyword} is left for the upstream to check',
  openapi_one_with_slashes:
    'only {name} keeps its slashes, since two such values could not be told apart. The others are sent with %2F',
  openapi_schema_cut: 'its schema is very large, so its deepest parts are left for the upstream to check',
  openapi_credential_missing:
    "{name} is a credential, so it is no argument, and the upstream lacks it. Add it to the upstream's {field}",
  edit_of_everything: 'every edit of the schema',
  edit_no_keyword: 'no {keyword}',
  edit_required: 'required',
  edit_optional: 'optional',
  edit_a_branch: 'a branch',
  edit_the_argument: 'the argument',
  edit_set_to: '{what} set to {value}',
  edit_taken_out: '{what} taken out',
  import_stays_held:
    'version {version} stays held, since an import releases only new tools that nothing blocks. To release it, run: toolgate release {tool} {version}',
  import_rolled_back_and_retired:
    'version {version} came from this source and was rolled back before it was retired, so it is not made again',
} as const;

export const say = sayWith(sentences);
