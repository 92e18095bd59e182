import { createHash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import { safely } from './safely.mjs'
import { firstTriggered } from './triggers.mjs'

const REPORTED_CHARACTERS = 2000
const MEANWHILE = {
  cautious: 'a call that a rule might cover needs approval, and the rest runs unchecked',
  allow: 'only catastrophic commands are stopped (guard.on_error: allow)',
  ask: 'each guarded call needs approval (guard.on_error: ask)',
  deny: 'each guarded call is denied (guard.on_error: deny)',
}
// With no data at all, any call might be covered.
const DEFAULT_POLICY = { tools: '', on_error: 'ask', unanswered: 'deny', code: {}, catastrophes: [], warnings: [] }

const readJson = safely(file => JSON.parse(fs.readFileSync(file, 'utf8')))
const readBytes = safely(file => fs.readFileSync(file))

// Guards tool calls while the worker gives no answer. `dshw.guard.fallback.policy` makes its data.
export class Fallback {
  #lastFault // why the latest call could not be checked

  constructor(config, hooks, status) {
    Object.assign(this, { hooks, status })
    // Use the last worker's settings, in case this harness's worker never starts.
    const remembered = readJson(path.join(config.status, '..', 'guard-policy.json'))
    this.policy = { ...DEFAULT_POLICY, ...readJson(path.join(config.home, 'dshw', 'guard.json')), ...remembered }
  }

  configure(policy) {
    this.policy = policy
  }

  covers({ name }) {
    if (this.policy.tools === null) return false
    return new RegExp(this.policy.tools).test(name) || (!this.status.worker && this.#unknownRules().includes(name))
  }

  verdictOn(exec, cwd, fault) {
    if (!this.covers(exec)) return { decision: 'allow' }
    const command = String(exec.arguments?.[this.policy.code[exec.name]] ?? '')
    const catastrophe = this.policy.catastrophes.find(safely(({ pattern }) => new RegExp(pattern, 'i').test(command)))
    const { decision, source, ...extra } = catastrophe
      ? { decision: 'deny', source: catastrophe.id }
      : this.#byPolicy(exec, cwd)
    const unchecked = Number(decision === 'allow' && Boolean(exec.agent)) // a drill has no agent
    if (exec.agent) this.#lastFault = fault
    this.status.write({ unguarded: this.status.unguarded + unchecked, unrecorded: this.status.unrecorded + unchecked })
    const facts = { decision, rule: catastrophe?.id, why: catastrophe?.reason ?? fault }
    const recorded = () => (this.status.unrecorded -= unchecked)
    this.hooks.tell('fallback', exec, { ...facts, command: command.slice(0, REPORTED_CHARACTERS) }, recorded)
    const why = catastrophe?.reason ?? `dshw's guard cannot check this call: ${sentence(fault)}`
    const label = `(dshw fallback: ${source})`
    return { decision, reason: `${why} Do not try another way: tell the user. ${label}`, question: `${why} ${label}`, ...extra }
  }

  // Called when the worker has ruled on a call.
  recover() {
    this.#lastFault = undefined
  }

  // Returns the warnings that apply now, as {id, text}.
  warnings() {
    if (this.policy.tools === null) return []
    const isDown = !this.status.worker && !this.hooks.worker.isReturning
    const fault = isDown ? this.status.fault || 'The worker has not started.' : this.#lastFault
    if (!fault) return this.policy.warnings.map(text => ({ id: text, text: `dshw: ${text}` }))
    const text =
      `dshw's guard is not working. ${sentence(fault)} Until it is, ${MEANWHILE[this.policy.on_error]}. ` +
      'The user can run `dshw doctor` for the cause, `dshw attach` after moving or reinstalling dshw, or `dshw detach`. ' +
      "If dshw is uninstalled, delete the lines from `# BEGIN dshw` to `# END dshw` in the harness's cordis.patch.yml, " +
      'and leave `[]` if no row remains.'
    return [{ id: 'down', text }]
  }

  #byPolicy(exec, cwd) {
    if (this.policy.on_error !== 'cautious') return { decision: this.policy.on_error, source: 'guard.on_error' }
    let rule
    try {
      rule = this.#unknownRules() ? 'a rule in the changed guard-rules.yaml' : firstTriggered(this.policy, exec, cwd)
    } catch {
      rule = 'any rule'
    }
    // The rule may be one that denies, so `guard.unanswered: allow` must not let the call through.
    return rule ? { decision: 'ask', source: `${rule} might cover it`, needsAnswer: true } : { decision: 'allow' }
  }

  // The text of the user's rules, if they have changed since the triggers were made.
  #unknownRules() {
    const bytes = readBytes(this.policy.rules_file) ?? Buffer.alloc(0)
    return createHash('sha256').update(bytes).digest('hex') === this.policy.rules_checksum ? '' : bytes.toString()
  }
}

function sentence(fault) {
  return fault.replace(/\.?( Try again\.)?$/, '.')
}
