// Answers one agent's tool calls from the recording. The plugins' hooks run around it, as around a real tool.
import fs from 'node:fs'
import path from 'node:path'

const PROGRAM = 'run_code' // the harness lets nothing stand in for it
const NO_CALL = 'The recording has no such call.'

// The harness takes a result only through a tool's own renderer, so one that gives back the recorded blocks stands in.
const STAND_IN = {
  description: '',
  parameters: { type: 'object' },
  output: { schema: {}, render: (_, { content }) => content, presentationMeta: (_, { meta }) => meta ?? {} },
  execute: () => Promise.reject(new Error(NO_CALL)),
}

export function failed(message = NO_CALL) {
  return { isError: true, error: { message }, content: [{ type: 'text', text: `Error: ${message}` }] }
}

export class RecordedTools {
  #actor
  #running = new Set() // the calls that the real tool gets
  #unreached = new Set() // the calls that are still on their way through the plugins' hooks
  #standIns = new Map() // by name: the calls that each is there for, and what removes it
  #answered = new Map() // how many approvals each call has asked for
  #jobs = new Set()

  constructor(actor) {
    this.#actor = actor
  }

  get hasJobs() {
    return this.#jobs.size > 0
  }

  observe({ type, data }) {
    if (type === 'tool/call') this.#prepare(data.callId, data)
    else if (type === 'tool/ptc-dispatch-start') this.#prepare(data.subCallId, data)
    else if (type === 'tool/result') this.#forget(data.message.source.callId)
    else if (type === 'tool/ptc-dispatch') this.#forget(data.subCallId)
    else if (type === 'job/registered') this.#noteJob(data)
    else if (type === 'job/settled') this.#jobs.delete(data.jobId)
  }

  answer({ callId }) {
    const count = this.#answered.get(callId) ?? 0
    this.#answered.set(callId, count + 1)
    const outcome = this.#recorded(callId)?.approvals[count]?.outcome ?? 'rejected'
    if (outcome === 'cancelled') this.#actor.cancelIfRecorded()
    return outcome
  }

  async execute(exec, next) {
    const actor = this.#actor
    const call = this.#recorded(exec.callId)
    this.#unreached.delete(exec.callId)
    if (call?.name !== exec.name) return actor.cancelIfRecorded() ? failed('tool call aborted') : failed()
    if (this.#running.has(exec.callId)) return call.child ? this.#startSubagent(call, exec, next) : next()
    if (exec.name !== PROGRAM && !this.#standIns.has(exec.name)) return failed(`unknown tool "${exec.name}"`)

    await this.#askAsRecorded(call, exec)
    await this.#makeNestedCalls(exec)
    if (!call.parent) await actor.gate(`result ${actor.at} ${exec.callId}`, exec.signal)
    if (call.cancels) actor.cancelIfRecorded()
    if (!call.result) return failed('tool call aborted')
    if (actor.step.concludes && !call.result.isError) exec.concludeTurn()
    return served(exec.name, call.result)
  }

  #recorded(callId) {
    const calls = this.#actor.step?.calls
    return calls && Object.hasOwn(calls, callId) ? calls[callId] : undefined
  }

  #prepare(callId, { name, arguments: args }) {
    const { agent, player } = this.#actor
    const call = this.#recorded(callId)
    const tools = agent.ctx.get('tools')
    const real = tools.get(name, agent)
    this.#unreached.add(callId)
    if (this.#standIns.has(name)) return void this.#standIns.get(name).calls.add(callId)
    if (real && call?.runs && !writesOutside(call, args, agent.session.header.cwd))
      return void this.#running.add(callId)
    // A tool that a plugin has hidden, or that the set-up under test should have, is missed as it would be in earnest.
    if (name === PROGRAM || (!real && (tools.get(name) || player.script.required.includes(name)))) return
    const { description, parameters, isConcurrencySafe } = real ?? STAND_IN
    const remove = tools.register({ ...STAND_IN, name, description, parameters, isConcurrencySafe })
    this.#standIns.set(name, { calls: new Set([callId]), remove })
  }

  // A stand-in lasts only for its calls, so that every request has the real tools.
  #forget(callId) {
    if (this.#unreached.delete(callId)) this.#actor.tellStopped(callId)
    this.#running.delete(callId)
    this.#answered.delete(callId)
    for (const [name, { calls, remove }] of this.#standIns) {
      if (!calls.delete(callId) || calls.size) continue
      this.#standIns.delete(name)
      remove()
    }
  }

  #noteJob({ jobId, toolCall }) {
    const recorded = this.#recorded(toolCall?.callId)?.job
    this.#jobs.add(jobId)
    if (recorded) this.#actor.player.alias(recorded, jobId)
  }

  async #startSubagent(call, exec, next) {
    const actor = this.#actor
    await this.#askAsRecorded(call, exec)
    if (call.cancels) actor.gate(`result ${actor.at} ${exec.callId}`, exec.signal).then(() => actor.cancelIfRecorded())
    return actor.waitFor(actor.player.starting.run(call.child, next))
  }

  // The real tool, or a plugin that is not loaded now, asked for these.
  async #askAsRecorded({ approvals }, { agent, name, callId, signal }) {
    const approval = this.#actor.player.ctx.get('approval')
    for (const { reason } of approvals.slice(this.#answered.get(callId) ?? 0))
      await approval?.request({ agent, toolName: name, callId, reason, signal })
  }

  // A recorded program is not run. Its calls are made in its name, so that plugins see them.
  async #makeNestedCalls({ agent, callId: parentCallId, rootCallId, token, signal }) {
    const tools = this.#actor.player.ctx.get('tools')
    for (const [callId, { parent, name, arguments: text }] of Object.entries(this.#actor.step.calls)) {
      if (parent !== parentCallId || signal.aborted) continue
      const call = { rootCallId, name, arguments: JSON.parse(text) }
      const logged = { ...call, parentCallId, subCallId: callId }
      agent.session.append('tool/ptc-dispatch-start', logged)
      const { isError, content, error } = await tools.execute({ ...call, agent, callId, parent: token, signal })
      const failure = error?.info && { error: error.info }
      agent.session.append('tool/ptc-dispatch', { ...logged, isError, content, ...failure })
    }
  }
}

function served(name, { content, isError, error, meta }) {
  const text = content.map(block => block.text ?? '').join('')
  const value = name === PROGRAM ? { logs: [text] } : { content, ...(meta && { meta }) }
  if (!isError) return { isError: false, value }
  return { isError, content, meta, error: { message: text.replace(/^Error: /, ''), ...(error && { info: error }) } }
}

// The sandbox lets the file tools write in the system's temporary folder, and some profiles give them no sandbox.
function writesOutside({ writes }, args, cwd) {
  if (!writes) return false
  try {
    const written = (typeof args === 'string' ? JSON.parse(args) : args)[writes]
    if (written.split(/[\\/]/).includes('..')) return true // after a link, that could lead anywhere
    let existing = path.resolve(cwd, written)
    while (!fs.lstatSync(existing, { throwIfNoEntry: false })) existing = path.dirname(existing)
    return !`${fs.realpathSync(existing)}${path.sep}`.startsWith(`${fs.realpathSync(cwd)}${path.sep}`)
  } catch {
    return true
  }
}
