// Answers one agent's tool calls from the recording. The plugins' hooks run around it, as around a real tool.
const PROGRAM = 'run_code'
const NO_CALL = 'The recording has no such call.'

// The harness takes a result only through a tool's own renderer, so one that gives back the recorded blocks stands in.
const STAND_IN = {
  description: '',
  parameters: { type: 'object' },
  output: { schema: {}, render: (_, { content }) => content, presentationMeta: (_, { meta }) => meta ?? {} },
  execute: () => Promise.reject(new Error(NO_CALL)),
}

export function failed(message) {
  return { isError: true, error: { message }, content: [{ type: 'text', text: `Error: ${message}` }] }
}

export class RecordedTools {
  #actor
  #standIns = new Map() // what removes each, by name
  #answered = new Map() // how many approvals each call has asked for
  #jobs = new Set()

  constructor(actor) {
    this.#actor = actor
  }

  get hasJobs() {
    return this.#jobs.size > 0
  }

  observe({ type, data }) {
    if (type === 'tool/call') this.#prepare(data.callId, data.name)
    else if (type === 'tool/ptc-dispatch-start') this.#prepare(data.subCallId, data.name)
    else if (type === 'job/registered') this.#noteJob(data)
    else if (type === 'job/settled') this.#jobs.delete(data.jobId)
    else if (type === 'step/end') {
      // Stand-ins last for one step's calls, so that every request has the real tools.
      this.#standIns.forEach(remove => remove())
      this.#standIns.clear()
      this.#answered.clear()
    }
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
    if (call?.name !== exec.name) return failed(actor.cancelIfRecorded() ? 'tool call aborted' : NO_CALL)
    if (call.child) return this.#startSubagent(call, exec, next)
    if (call.runs && this.#exists(exec.name)) return next()
    if (exec.name !== PROGRAM && !this.#standIns.has(exec.name)) return failed(`unknown tool "${exec.name}"`)

    await this.#askAsRecorded(call, exec)
    await this.#makeNestedCalls(exec)
    if (!call.parent) await actor.gate(`result ${actor.at} ${exec.callId}`, exec.signal)
    if (call.cancels) actor.cancelIfRecorded()
    if (!call.result) return failed('tool call aborted')
    const { content, isError, error, meta } = call.result
    const text = content.map(block => block.text ?? '').join('')
    if (isError) return { isError, content, meta, error: { message: text.replace(/^Error: /, ''), ...(error && { info: error }) } }
    if (actor.step.concludes) exec.concludeTurn()
    return { isError: false, value: exec.name === PROGRAM ? { logs: [text] } : { content, ...(meta && { meta }) } }
  }

  #recorded(callId) {
    const calls = this.#actor.step?.calls
    return calls && Object.hasOwn(calls, callId) ? calls[callId] : undefined
  }

  #exists(name) {
    return !this.#standIns.has(name) && Boolean(this.#actor.player.ctx.get('tools').get(name, this.#actor.agent))
  }

  #prepare(callId, name) {
    const { agent, player } = this.#actor
    const call = this.#recorded(callId)
    const tools = agent.ctx.get('tools')
    const real = tools.get(name, agent)
    if (name === PROGRAM || this.#standIns.has(name) || (real && call?.runs)) return
    // A tool that a plugin has hidden, or that the set-up under test should have, is missed as it would be in earnest.
    if (!real && (tools.get(name) || player.script.required.includes(name))) return
    const { description, parameters, isConcurrencySafe } = real ?? STAND_IN
    this.#standIns.set(name, tools.register({ ...STAND_IN, name, description, parameters, isConcurrencySafe }))
  }

  #noteJob({ jobId, toolCall }) {
    const recorded = this.#recorded(toolCall?.callId)?.job
    this.#jobs.add(jobId)
    if (recorded) this.#actor.player.alias(recorded, jobId)
  }

  #startSubagent(call, exec, next) {
    const actor = this.#actor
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
    for (const [callId, { parent, name, arguments: text }] of Object.entries(this.#actor.step.calls)) {
      if (parent !== parentCallId || signal.aborted) continue
      const logged = { rootCallId, parentCallId, subCallId: callId, name, arguments: JSON.parse(text) }
      agent.session.append('tool/ptc-dispatch-start', logged)
      const input = { agent, callId, rootCallId, name, arguments: logged.arguments, parent: token, signal }
      const { isError, content, error } = await this.#actor.player.ctx.get('tools').execute(input)
      agent.session.append('tool/ptc-dispatch', { ...logged, isError, content, ...(error?.info && { error: error.info }) })
    }
  }
}
