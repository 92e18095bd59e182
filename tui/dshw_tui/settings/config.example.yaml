## Settings for dshw. `dshw config` checks this file.
## To use a setting, remove the "# " before it and before the keys that it stands under.
## The value shown is the default, unless it is called an example.

## The language of the workbench, help, errors, findings and exported pages: English, or `zh` for
## Simplified Chinese. `auto` follows the system's locale. One of: auto, en, zh.
# language: auto

## The workbench's colours. `T` switches them, and that choice holds until you change this setting.
## One of: dark, light.
# theme: dark

## Use `ascii` if your terminal draws `…` and `█` two cells wide, so that columns drift. One of:
## ascii, unicode.
# glyphs: unicode

## Ring when a run needs you or ends a turn. `b` switches it for the moment.
# bell: false

## Your own keys, under the names that `dshw config keys` lists. They replace the default ones, and
## are taken from whatever had them. An empty list leaves an action with no key. For example:
# keys:
#   next: [e, f8]

## The currency that costs are shown in. `auto` is yuan if the language is Chinese, and otherwise
## dollars. One of: CNY, USD, auto.
# currency: auto

## Your exchange rate, for prices that exist in one currency only. Without it, a budget assumes 7,
## and nothing else is converted. For example:
# yuan_per_dollar: 7.1

## Your own prices, per million tokens. They win over the bundled ones, which `dshw config prices`
## shows. For example:
# prices:
#   - {model: my-model, currency: CNY, input: 6, cache_read: 1.2, output: 24}

## How the workbench tells you that a run needs you. The bell has a setting of its own.
# notify:
##   What you are told of, also by `bell`: a run waits for your approval or answer, pauses at a
##   breakpoint, starts to loop, or ends its turn.
#   events: [waiting, paused, looping, ended]
##   Show a message in the workbench.
#   toast: true
##   Ask the terminal for a desktop notification, which also works over SSH. `osc9` is for iTerm2,
##   kitty, WezTerm and Ghostty, and `osc777` for foot and urxvt. tmux passes it on only with
##   `allow-passthrough`. One of: none, osc777, osc9.
#   terminal: none
##   A program to run, with its arguments. It gets the variables `DSHW_EVENT`, `DSHW_SESSION`,
##   `DSHW_TITLE` and `DSHW_MESSAGE`, and the same as JSON on its input. A run's text is never put
##   into the command line. For example:
#   command: [sh, -c, notify-send -- "$DSHW_TITLE" "$DSHW_MESSAGE"]

## The most that you mean to spend. The workbench shows how near each limit is.
# budget:
##   The limit for one session with all its subagents. The workbench and `dshw usage` show the
##   dearest session that was used today. For example:
#   session: 2
##   The limit for the whole home in a calendar day, in this machine's time zone. For example:
#   day: 5
##   The limit for the whole home in a calendar month, in this machine's time zone. For example:
#   month: 50
##   The currency of the limits. Without it, the `currency` or `language` setting decides, and
##   otherwise it is dollars. The system's locale never does. For example:
#   currency: USD
##   End an attached run when a limit is reached.
#   stop: false

## What is masked, besides the built-in kinds of secret.
# redaction:
##   Regular expressions for secrets of your own. The whole match is masked. For example:
#   patterns: ['EMP-\d{6}']

## What an attached harness captures, and how long it is kept. The limits cover all homes together,
## and 0 means no limit.
# capture:
##   Capture the model calls of an attached harness.
#   enabled: true
##   Capture only these providers, in any letter case. An empty list means all, and `deepseek`
##   stands for every DeepSeek provider. `dshw doctor` names an entry that matches nothing. For
##   example:
#   providers: [deepseek]
##   Also keep each chunk of the stream.
#   deltas: false
##   Cut strings that are longer than this, after redacting them.
#   max_string: 0
##   Delete calls after this many days. An imported call counts from the day of the import.
#   max_days: 30
##   Past this many calls, delete those that were stored first.
#   max_calls: 50000
##   Past this many megabytes, delete the calls that were stored first.
#   max_mb: 500

## Copies of the workspace at each step, so that a rerun starts from the files as they were, and
## `dshw changes` shows what commands changed. The limits cover all workspaces together, and 0
## means no limit.
# snapshots:
##   Copy the workspace before each step of an attached run. It needs git. The copies are exact, so
##   they hold any secret that is in a file which git does not ignore.
#   enabled: false
##   Delete snapshots after this many days.
#   max_days: 14
##   Past this many megabytes, delete the oldest snapshots. A workspace that is larger by itself
##   gets none.
#   max_mb: 2000

## The tools that dshw gives the agent.
# tools:
##   What the tools may do without asking. `other_workspaces`: read the sessions and calls of a
##   folder outside the workspace. `outside_paths`: use files outside it, with links resolved.
##   `private_urls`: fetch URLs that lead to a private address. `plugin_code`: load a plugin or
##   start a profile, which runs its code outside the sandbox. For example:
#   allow: [other_workspaces]
##   Changes to single tools, each under the tool's own name. A changed list of tools makes the
##   next request miss the prompt cache. For example:
#   override:
#     dshw_debugger: {timeout_s: 120}

## A local model in KoboldCpp. Until `exe_path` or `base_url` is set, dshw contacts nothing and the
## agent gets no tools for it.
# kobold:
##   Where the server is, or is to listen: `http://127.0.0.1:5001` unless you set it. dshw launches
##   a server only on loopback. For one that you start yourself, give only this.
#   base_url:
##   The KoboldCpp or `llama-server` program, or its name on `PATH`. Relative paths start at the
##   folder of `config.yaml`. For example:
#   exe_path: ~/kobold/koboldcpp
##   Settings saved by KoboldCpp's launcher. Relative paths inside that file start at its folder.
##   For example:
#   kcpps_path: ~/kobold/qwen.kcpps
##   A model file, for use without a `.kcpps` or in place of the one that it names.
#   model_path:
##   The model's vision projector, for use without a `.kcpps` or in place of the one that it names.
#   mmproj_path:
##   Further arguments for llama-server, each in quotes if it is a number. For example:
#   args: [--ctx-size, '16384', --gpu-layers, '99']
##   Let a call launch the server.
#   auto_start: true
##   When a server that dshw launched stops. `exit`: when every harness, workbench and command that
##   used it has ended. `idle`: after `idle_stop_minutes`. `never`: only on `dshw kobold stop`. One
##   of: exit, idle, never.
#   stop_behavior: idle
##   Under `idle`, the minutes with no job from any client after which the server stops.
#   idle_stop_minutes: 30
##   The environment variable that holds the server's password. If it is unset, the password in the
##   `.kcpps` is used.
#   password_env: KCPP_PASSWORD
##   Give a server that dshw launches a password, if you have set none. `dshw kobold password`
##   prints it. Without one, any web page that you open can call the server.
#   generate_password: true
##   The same for the admin password, which is needed to swap models.
#   admin_password_env: KCPP_ADMINPASSWORD
##   The model name to send, for a server that has several.
#   model: ''
##   The longest answer when a call names no limit. It is lowered to what fits.
#   max_tokens: 8192
##   Seconds allowed for loading the model.
#   start_timeout_s: 300
##   Seconds allowed for one job, including its time in the queue.
#   timeout_s: 900
##   Seconds that a job may go with no sign of progress.
#   stall_s: 180

## The judge. It is off until it has a model, and `dshw judge probe` tries each one.
# judge:
##   Up to 5 judges. The first is the main one. A weaker judge makes the median worse, not safer.
##   For example:
#   models:
#     - {model: deepseek-flash}
#     - {model: qwen3-32b, base_url: 'http://192.0.2.7:8000/v1', key_env: QWEN_API_KEY}
#     - {via: local}
##   A preset, such as `coding`, `debug`, `research`, `ops` or `writing`, or a Markdown file. A
##   relative path starts at the folder of `config.yaml`.
#   criteria: coding
##   How many times each question is asked. With 1, the order of the candidates is never swapped.
#   repeats: 2
##   The pass mark. At the default, the grade G passes and H fails.
#   threshold: 0.65
##   The most calls at once in one process. Set 1 for a server with one slot.
#   concurrency: 8
##   Seconds allowed for each request. A local judge follows the `kobold` settings instead.
#   timeout_s: 300
##   How often a failed request is tried again. A local judge follows the `kobold` settings
##   instead.
#   retries: 3
##   The characters of evidence that the candidates or steps share, with at most a third for one.
#   evidence_chars: 60000
##   The characters of evidence for one session, and half of it for each of several. For a small
##   context, lower both this and `evidence_chars`.
#   session_chars: 200000
##   Reuse the replies to questions that were asked before.
#   cache: true

## The judge in the agent's loop. It spends money, and is off by default. A change applies from the
## next review.
# steering:
##   When the judge is asked. `manual`: only by you or the agent's tools. `smart`: once a task has
##   done real work, or the agent claims success; if the judge fails, the agent goes on. `strict`:
##   after any change or claim of success; if the judge fails, the work is not accepted while
##   attempts last. `smart` and `strict` need `judge.models`. One of: manual, smart, strict.
#   mode: manual
##   Judge and record, but change nothing. The cost and the wait are the same.
#   shadow: false
##   Also judge subagents and teammates, in their own sessions.
#   subagents: false
##   In `smart` and `strict`, review the agent's plans.
#   plan_gate: true
##   In `smart` and `strict`, review a team's tasks.
#   team_gate: true
##   Seconds for which one review may keep the agent waiting.
#   timeout_s: 600
##   What steering may use. A subagent has budgets of its own.
#   budget:
##     Reviews of the kinds `compare`, `select`, `track`, `route`, `plan` and `team`.
#     routing:
##       The most in one task.
#       task: 2
##       The most in one session.
#       session: 8
##     Reviews of the kind `acceptance`, which take 6 calls for each judge.
#     acceptance:
##       The most in one task.
#       task: 2
##       The most in one session.
#       session: 8
##     Rounds of best-of-N.
#     best_of_n:
##       The most in one task. Without it, that is 1 in `recovery` and 4 in `every_step`.
#       task:
##       The most in one session.
#       session: 16
##     The model calls of all reviews and of best-of-N.
#     calls:
##       The most in one task.
#       task: 96
##       The most in one session.
#       session: 240
##     The cost of those calls and of thinking rewrites, always in US dollars.
#     usd:
##       The cap for one task. Without it, there is none. For example:
#       task: 0.1
##       The cap for one session. Without it, there is none. For example:
#       session: 0.5
##   Has several replies written for a step, and lets the judge choose. It needs `judge.models`,
##   and works in any `steering.mode`.
#   best_of_n:
##     `recovery`: when the task's last two checks both failed. `every_step`: at each step, while
##     the budget lasts. One of: every_step, never, recovery.
#     mode: never
##     The number of replies, including the original.
#     n: 2
##     Models of the session's provider, which write the alternatives in turn. Without any, the
##     session's model does.
#     models:
##     A preset or a criteria file.
#     criteria: process
##     Seconds allowed for the alternatives and the judging, from the end of the original reply.
#     timeout_s: 120
##   Rewrites the agent's thinking as a few short lines. It needs no judge, and works in any
##   `steering.mode`.
#   rewrite:
##     Turn it on. It needs `routes`.
#     enabled: false
##     How much is kept. `compact`: 5 lines, of goals, decisions and open points. `balanced`: 6
##     lines, also of what was rejected and of risks. `full`: 8 lines, also of constraints,
##     evidence and next steps. One of: balanced, compact, full.
#     level: balanced
##     Whose thinking is rewritten. Each is `provider/model`, where `*` stands for anything and
##     `deepseek` covers each of DeepSeek's providers. For example:
#     routes: [deepseek-official/*]
##     How much the model thinks while it rewrites.
#     effort: low
##     Seconds allowed for one rewrite.
#     timeout_s: 60

## Capability search.
# capabilities:
##   Also list programs, software, hardware and the environment.
#   machine: true
##   More programs on `PATH`, each with what it does. For example:
#   programs: {mytool: Converts CAD drawings}
##   Use the embedding model if it is there. `false` searches by words alone.
#   semantic: true
##   An embedding model to use in place of `dshw cap download`: a folder with `config.json`,
##   `tokenizer.json` and `model.safetensors`. For example:
#   model_path: ~/models/minilm

## The guard. Its rules are on once dshw is attached, and the other features are off until you
## enable them. All of those but `safety` are advice: if one fails or passes its `timeout_s`,
## nothing changes for the agent.
# guard:
##   `false` turns all of the guard off, denials included.
#   enabled: true
##   What happens to a call that cannot be checked because the worker is down. `cautious` asks if a
##   rule might cover the call, and otherwise lets it run. One of: allow, ask, cautious, deny.
#   on_error: cautious
##   What happens to a call that needs approval when nobody can give it. A refusal is an answer, so
##   `allow` does not lift it. One of: allow, deny.
#   unanswered: deny
##   The decision model, for the features that need one. For example:
#   model: {via: typesafe}
##   Has the model judge each risky call, also by rules in your own words.
#   safety:
##     Turn it on. It needs `guard.model`.
#     enabled: false
##     The tools whose calls are judged. `*` stands for anything, as in `mcp__*`, and `Bash` means
##     `bash`.
#     tools: [bash, pwsh, terminal_send, run_code, write, edit, str_replace_editor]
##     Up to 32 rules in your own words. For example:
#     rules:
#       - {id: production, question: 'Does this call change a production system?'}
##     Ask you when a danger has this probability. The model also rates risk from 0 to 2, which
##     asks at 0.7.
#     ask_at: 0.5
##     Deny the call when a danger has this probability. A credential only asks. Risk denies at
##     1.7.
#     deny_at: 0.85
##     What happens when an answer is unknown. One of: allow, ask, deny.
#     on_uncertain: ask
##     What happens when the model fails or is late. One of: allow, ask, deny.
#     on_error: allow
##     Seconds to wait for the model.
#     timeout_s: 3.5
##   Tells an agent that it is going round in circles.
#   loops:
##     Turn it on. It needs no model.
#     enabled: false
##     Also ask `guard.model` about every second call, and about each call after one that brought
##     no progress.
#     ask_model: false
##     Tools to ignore, by name.
#     exclude:
##     A notice from the model needs the probability of progress to be below this, `stuck_at` to be
##     reached, and a confidence of 0.5.
#     progress_below: 0.3
##     The probability of being stuck that a notice from the model needs.
#     stuck_at: 0.6
##     The number of calls without a notice after one.
#     cooldown: 3
##     Seconds to wait for the model.
#     timeout_s: 2
##   Hides the tools that a session will not need.
#   pruner:
##     Turn it on. It needs `guard.model`.
#     enabled: false
##     More tools that always stay, besides the file, search, shell, job, skill and question tools.
##     `*` stands for anything.
#     keep:
##     The fewest of the other tools that stay, most relevant first.
#     min_extra: 3
##     The most of the other tools that stay. With no more than this to choose from, nothing is
##     hidden.
#     max_extra: 6
##     Seconds to wait for the model.
#     timeout_s: 6
##   Names the skill that fits a request.
#   router:
##     Turn it on. It needs no model.
#     enabled: false
##     Have `guard.model` choose among twelve skills, with those that the search found first.
#     ask_model: false
##     With fewer skills than this, it does nothing.
#     min_skills: 8
##     Seconds to wait for a choice.
#     timeout_s: 4
##   Takes routine progress out of long output.
#   shaper:
##     Turn it on. It needs `guard.model`.
#     enabled: false
##     The tools whose output may be shortened.
#     tools: [bash, pwsh, job_output]
##     Output with fewer characters than this is left alone.
#     min_chars: 8000
##     The most tries in one turn.
#     per_turn: 2
##     Seconds to wait for the model.
#     timeout_s: 4
##   Give the agent tools with which to question the model itself. It needs `guard.model`.
#   jev_tools: false

## The plugin kit.
# plugins:
##   The `dsh` command to test with: a name on `PATH`, or a path. A relative path starts at the
##   folder of `config.yaml`. Without it, dshw uses the harness in its own environment, and then
##   `dsh` on `PATH`. For example:
#   harness: /opt/dsh/bin/dsh
##   Folders that hold templates of your own, one in each subfolder. `templates/` beside
##   `config.yaml` is always searched. For example:
#   template_dirs: [~/dsh-templates]
##   Seconds allowed for one start of the harness, with its steps. A plugin's tests get ten times
##   as long. `--timeout` overrides it.
#   timeout_s: 60

## The skills that dshw gives the agent.
# skills:
##   Skills for `dshw attach` to leave out. For example:
#   disabled: [match-the-user]
