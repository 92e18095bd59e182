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
