server:
  # Toolgate serves tools, and no resources, prompts or completions for them.
  - completion-complete
  - resources-list
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  - prompts-list
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # Logging and sampling are deprecated, and would let an upstream speak to a client past the pipeline.
  - logging-set-level
  - tools-call-with-logging
  - tools-call-sampling
  # Elicitation needs a session that one replica keeps.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
