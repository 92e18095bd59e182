# Settings for dshw. Remove the # before a line to use it. `dshw config` checks this file.

# language: auto     # or en, or zh for Simplified Chinese
# theme: dark        # or light
# glyphs: unicode    # or ascii, if columns drift on your terminal
# bell: false        # ring when a run starts waiting for you, or ends

# `dshw config keys` lists the names.
# keys:
#   next: [e, f8]

# currency: auto          # or USD, or CNY; auto follows the language
# yuan_per_dollar: 7.1    # without it, nothing is converted

# Per million tokens. These win over the bundled prices, which `dshw config prices` shows.
# prices:
#   - model: my-model
#     currency: CNY    # default: USD
#     input: 6
#     cache_read: 1.2
#     output: 24

# What you mean to spend at most. The workbench shows how near each is.
# budget:
#   currency: USD
#   session: 2
#   day: 5
#   month: 50
#   stop: false    # true ends an attached run at a budget

# What `dshw attach` captures, and for how long. 0 means no limit.
# capture:
#   enabled: true
#   providers: []    # all of them
#   deltas: false    # also keep each chunk of the stream
#   max_string: 0
#   max_days: 30
#   max_calls: 50000
#   max_mb: 500

# Regular expressions for secrets of your own, beside the built-in kinds.
# redaction:
#   patterns: ['EMP-\d{6}']

# The agent's tools.
# tools:
#   allow: [other_workspaces]    # without asking; also outside_paths, private_urls and plugin_code
#   override:
#     dshw_debugger: {timeout_s: 120}

# The plugin kit.
# plugins:
#   harness: /opt/dsh/bin/dsh    # default: the wheel beside dshw, then dsh on the PATH
#   template_dirs: [~/dsh-templates]
#   timeout_s: 60                # for a plugin or a profile to load

# Skills for `dshw attach` to leave out.
# skills:
#   disabled: [match-the-user]

# A local model as the agent's tool. Give base_url alone for a server that you start yourself.
# kobold:
#   exe_path: ~/kobold/koboldcpp
#   kcpps_path: ~/kobold/qwen.kcpps    # or model_path: ~/kobold/qwen.gguf
#   stop_behavior: idle                # or exit, or never

# Capability search.
# capabilities:
#   programs: {mytool: Converts CAD drawings}    # on PATH, beside those that dshw knows
#   model_path: ~/models/minilm                  # in place of `dshw cap download`

# The judge is off until it has a model. `dshw judge probe` tries each one.
# judge:
#   models:
#     - model: deepseek-flash   # with its key in $DEEPSEEK_API_KEY
#     - model: qwen3-32b
#       base_url: http://192.0.2.7:8000/v1
#       key_env: QWEN_API_KEY
#     - via: local              # the local model
#     - via: session            # the agent's own model, for its verifier tools
#   criteria: coding            # or debug, research, ops, writing, or a Markdown file

# The judge in the loop. It needs a judge, and spends money.
# steering:
#   mode: smart          # or strict; manual, the default, does nothing
#   shadow: true         # judge and record, but change nothing
#   budget:
#     usd: {task: 0.10, session: 0.50}

# The guard's rules are on once attached. All else here is off until you enable it.
# guard:
#   on_error: cautious   # or allow, ask or deny: a call that cannot be checked because the worker is down
#   unanswered: deny     # or allow: a call that needs approval when nobody can give it
#   loops: {enabled: true}
#   model: {via: typesafe}    # with its key in $TYPESAFE_API_KEY; or api, or local
#   safety:
#     enabled: true
#     rules:
#       - id: production
#         question: Does this call change a production system?
