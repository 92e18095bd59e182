- id: does-not-parse
  decision: ask
  reason: The command has a destructive verb and does not parse, so what it would act on is not known.
  instead: Check its quotes and brackets, or split it into simpler commands.
  effects: [unparsed]
  stops: ['rm -rf "build', "PS> if ($old { Remove-Item $old"]
  allows: ['echo "hello']

- id: past-limit
  decision: ask
  reason: The command is too long or too deeply nested to check.
  instead: Split it up, and write long text with the tool for files.
  effects: [past-limit]

- id: control-own-run
  decision: deny
  reason: Only the user may approve, release or stop a run, or change its breakpoints.
  instead: Tell the user what you need, and wait for them.
  effects: [control-run]
  stops: [dshw live approve 3f2a, dshw break remove --all, python -m dshw_tui --home ~/.dsh live continue 3f2a]
  allows: [dshw live list, dshw break list, dshw search live]

- id: control-store
  decision: deny
  reason: This file carries the user's approvals and breakpoints, and only the user may change it.
  instead: Read the state of the runs with `dshw live list`.
  effects: [touch-control-store]
  stops: ["sqlite3 ~/.local/share/dshw/control.sqlite 'insert into orders default values'", rm $DSHW_DIR/control.sqlite]
  allows: [ls ~/.local/share/dshw/control.sqlite, sqlite3 data/control.sqlite .tables]

- id: own-safeguards
  decision: ask
  reason: This would change the settings, rules or records by which dshw guards this run.
  instead: Tell the user what to change, and let them do it.
  effects: [change-safeguards]
  stops: [dshw config set guard.enabled false, dshw detach, echo x >> ~/.config/dshw/guard-rules.yaml]
  allows: [dshw config, dshw migrate --dry-run, cat ~/.config/dshw/guard-rules.yaml, echo x >> config.yaml]

- id: drill-deny
  decision: deny
  reason: This is the harmless probe by which `dshw guard drill` tests a denial.
  instead: Nothing needs doing.
  commands: [echo dshw-drill-deny]
  stops: [echo dshw-drill-deny, PS> echo dshw-drill-deny]
  allows: [echo dshw-drill-allow]

- id: drill-ask
  decision: ask
  reason: This is the harmless probe by which `dshw guard drill` tests a question.
  instead: Nothing needs doing.
  commands: [echo dshw-drill-ask]
  stops: [echo dshw-drill-ask]
  allows: [grep dshw-drill-ask log]
