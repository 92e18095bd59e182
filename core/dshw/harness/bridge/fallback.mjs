import fs from 'node:fs'
import path from 'node:path'
import { safely } from './safely.mjs'

const REPORTED_CHARACTERS = 2000

const read = safely(file => JSON.parse(fs.readFileSync(file, 'utf8')))

// The guard while the worker gives no answer. `dshw.guard.policy` makes its data.
export class Fallback {
  #shipped = read(new URL('./guard.json', import.meta.url)) ?? { commands: {}, catastrophes: [] }

  constructor(config, hooks, status) {
    Object.assign(this, { hooks, status })
    // The settings as the last worker knew them, in case this harness's never starts.
    this.policy = { ...this.#shipped.policy, ...read(path.join(config.status, '..', 'guard-policy.json')) }
  }

  configure(policy) {
    this.policy = policy
  }

  covers({ name }) {
    return Boolean(this.policy.tools) && new RegExp(this.policy.tools).test(name)
  }

  verdictOn(exec, fault) {
    if (!this.covers(exec)) return { decision: 'allow' }
    const command = String(exec.arguments?.[this.#shipped.commands[exec.name]] ?? '')
    const match = this.#shipped.catastrophes.find(safely(({ pattern }) => new RegExp(pattern, 'i').test(command)))
    const decision = match ? 'deny' : this.policy.on_error
    const why = match?.reason ?? `dshw's guard cannot check this call: ${fault.replace(/\.?( Try again\.)?$/, '.')}`
    const unchecked = Number(decision === 'allow' && Boolean(exec.agent)) // a drill has no agent
    this.status.write({ unguarded: this.status.unguarded + unchecked, unrecorded: this.status.unrecorded + unchecked })
    const facts = { decision, rule: match?.id, why: match?.reason ?? fault, command: command.slice(0, REPORTED_CHARACTERS) }
    this.hooks.tell('fallback', exec, facts, () => (this.status.unrecorded -= unchecked))
    const source = `(dshw fallback: ${match?.id ?? 'guard.on_error'})`
    return { decision, reason: `${why} Do not try another way: tell the user. ${source}`, question: `${why} ${source}` }
  }
}
