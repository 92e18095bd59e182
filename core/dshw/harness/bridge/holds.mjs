import { asContent, textOf } from './messages.mjs'
import { callOf } from './runs.mjs'
import { safely } from './safely.mjs'
import { wrapSteps } from './steps.mjs'

const SKIPPED = {
  kind: 'deny',
  reason: 'The user skipped this call, so it did not run.',
  info: { name: 'WorkbenchDenial', code: 'DSHW_SKIPPED' },
}
const NOT_RUN = { kind: 'deny', info: { name: 'AbortError', code: 'ABORTED_BEFORE_DISPATCH' } }
const STOPPED = 'The run was stopped before this call ran.'
const RAN = 'The run was stopped after this call had finished. Its result:'
const BEGUN = 'The run was stopped while this call was running, so some or all of it may have taken effect.'

const willRun = call => !call.skipped && call.replacement === undefined
const isCall = chunk => chunk.type === 'tool-call-delta' || (chunk.blockType ?? chunk.block?.type) === 'tool-call'
const fromBlock = ({ id, name, arguments: args }) => ({ id, tool: name, arguments: args })

// Holds a run at a pause or a breakpoint: before a request, before tool calls, or before the model sees a result.
// Make it after whatever may swap a step's reply, so that the user sees the calls that will run.
export class Holds {
  #standIns = new WeakMap() // exec -> the result that the user gave in place of running it
  #admitted = new WeakMap() // exec -> when it was let through

  constructor(ctx, runs) {
    Object.assign(this, { ctx, runs })
    const mayHoldReply = run => runs.watched || run.paused || runs.isArmed(run, 'calls')
    const showCalls = (agent, { signal }, next) => this.#beforeReplyIsLogged(runs.of(agent), signal, next())
    wrapSteps(ctx, agent => mayHoldReply(runs.of(agent)), showCalls)
    const first = { prepend: true }
    ctx.on('agent/pre-step', async (step, next) => this.#beforeRequest(step, await next()), first)
    ctx.on('tools/execute', (exec, next) => this.#execute(exec, next), first)
    ctx.on('tools/post-execute', async (exec, result, next) => this.#afterCall(exec, result, await next()), first)
  }

  // Whether the gate must ask `admit` about this call.
  concerns(exec) {
    if (!exec.agent) return false
    const run = this.runs.of(exec.agent)
    run.execs.set(exec.callId, exec)
    const isArmed = this.runs.isArmed(run, 'calls') || this.runs.isArmed(run, 'result')
    return Boolean(run.paused || run.stopping || run.calls.length || isArmed)
  }

  // Resolves once the call is no longer held: to a decision if it is not to run, or to nothing if the guard is next.
  async admit(exec) {
    const run = this.runs.of(exec.agent)
    const calls = exec.parent ? [{ ...callOf(exec), nested: true }] : callsFrom(run, exec)
    const [call] = calls
    if (willRun(call)) {
      if (run.paused && !exec.parent) await run.stepped
      const isStep = run.mayCallOnce
      run.mayCallOnce = false
      const isNew = !call.released && call.checkedFor !== this.runs.breakpoints && this.runs.isArmed(run, 'calls')
      const isPaused = () => run.paused && !isStep
      if (isNew || isPaused()) await this.#hold(run, { kind: 'calls', calls }, exec.signal, { isPaused, call })
    }
    call.begun = true
    if (run.stopping || exec.signal?.aborted) return { ...NOT_RUN, reason: run.stopping?.reason ?? STOPPED }
    if (call.skipped) return SKIPPED
    if (willRun(call)) return void this.#admitted.set(exec, Date.now())
    this.#standIns.set(exec, call.replacement)
    return { kind: 'allow' }
  }

  // Resolves to the order that released the run, or to nothing if it was not held.
  async #hold(run, facts, signal, { isPaused = () => run.paused, call, elapsed_ms } = {}) {
    const { kind: stage, calls = [] } = facts
    const { breakpoints } = this.runs
    const needsCheck = !run.stopping && (stage === 'calls' || this.runs.isArmed(run, stage))
    const { result, error } = needsCheck ? await this.runs.check(run, { stage, calls, elapsed_ms }, signal) : {}
    for (const [index, each] of calls.entries()) Object.assign(each, result?.calls[index], { checkedFor: breakpoints })
    const breakpoint = result?.breakpoint ?? ''
    // A breakpoint that could not be checked might have matched.
    const reason = error && this.runs.isArmed(run, stage) ? `The breakpoints could not be checked. ${error}` : ''
    if (run.stopping || signal?.aborted || !(breakpoint || reason || isPaused())) return undefined
    const pending = this.runs.wait(run, { ...facts, breakpoint, reason, isHold: true }, signal)
    const detail = breakpoint || reason
    this.runs.own(run, pending, detail ? 'breakpoint' : 'pause', { detail, call_id: call?.id })
    const order = await pending.answer
    for (const each of calls) each.released = true
    return order
  }

  async #beforeRequest({ agent, signal, turn, step }, decision) {
    const run = this.runs.of(agent)
    if (decision.messages && (run.paused || this.runs.isArmed(run, 'request'))) {
      await safely(() => this.ctx.get('sessions').flush(agent.session).catch(() => {}))() // a cost is read from the log
      const order = await this.#hold(run, { kind: 'request', turn, step }, signal)
      if (signal.aborted) run.keepMessages()
      else if (order && !run.stopping) {
        // The harness emptied the queue before the hold, so what was sent meanwhile would arrive one step late.
        const sent = safely(() => agent.inbox.claim('next-step', turn))() ?? []
        return { ...decision, messages: [...decision.messages, ...sent] }
      }
    }
    run.cancel()
    return decision
  }

  // Only here can arguments change with the log and the model agreeing. The text before the calls streams as usual.
  async *#beforeReplyIsLogged(run, signal, stream) {
    const held = []
    let holding
    for await (const chunk of stream) {
      if (isCall(chunk)) holding ??= run.paused || this.runs.isArmed(run, 'calls')
      if (holding) held.push(chunk)
      else yield chunk
    }
    const ends = held.filter(chunk => chunk.type === 'block-end' && isCall(chunk))
    const finish = held.findLast(chunk => chunk.type === 'finish')?.reason?.kind
    if (!ends.length || ['error', 'aborted', 'max-tokens'].includes(finish)) return yield* held
    const calls = (run.calls = ends.map(({ block }) => fromBlock(block)))
    const order = await this.#hold(run, { kind: 'calls', calls, editable: true }, signal)
    run.mayCallOnce = order?.action === 'step'
    const edits = ends.flatMap(({ index }, number) => (calls[number].edited ? [[index, calls[number].arguments]] : []))
    yield* withArguments(held, new Map(edits))
  }

  #execute(exec, next) {
    if (this.#standIns.has(exec)) return this.#standIn(exec)
    const run = exec.agent && this.runs.of(exec.agent)
    if (run?.stopping) { // the order came while the guard was checking this call
      const message = run.stopping.reason ?? STOPPED
      return Promise.resolve({ isError: true, error: { message, info: NOT_RUN.info }, content: asContent(message) })
    }
    const running = next()
    if (run?.paused && !exec.parent) run.stepped = Promise.allSettled([running])
    return running
  }

  // Left to itself, the harness would check a value against the tool's schema, which the user's text cannot fit.
  async #standIn(exec) {
    const text = this.#standIns.get(exec)
    const content = asContent(text)
    const success = safely(() => this.ctx.tools.markCanonical(exec, { isError: false, value: text, content }))()
    return success ?? { isError: true, error: { message: text }, content }
  }

  async #afterCall(exec, result, decision) {
    if (!exec.agent) return decision
    const run = this.runs.of(exec.agent)
    const field = decision.kind === 'block' ? 'feedback' : 'content'
    const { value, ...rest } = decision
    let content = decision[field] ?? result.content
    let order
    if (this.#admitted.has(exec) && this.runs.isArmed(run, 'result') && !exec.signal?.aborted) {
      const failed = result.isError || decision.kind === 'block'
      const call = { ...callOf(exec), output: textOf(content), failed, nested: Boolean(exec.parent) }
      const how = { isPaused: () => false, call, elapsed_ms: Date.now() - this.#admitted.get(exec) }
      order = await this.#hold(run, { kind: 'result', calls: [call] }, exec.signal, how)
      if (call.replacement !== undefined) decision = { ...rest, [field]: (content = asContent(call.replacement)) }
    }
    if (!exec.signal?.aborted || !(order || run.paused || run.stopping) || decision.kind === 'block') return decision
    // After a cancel the harness says only that the call was aborted, even of one that has done its work.
    if (!result.isError) return { kind: 'block', feedback: [...asContent(RAN), ...content] }
    return result.error?.info?.code === 'ABORTED' ? { ...rest, content: [...content, ...asContent(BEGUN)] } : decision
  }
}

// This call, and then those of the same reply that have yet to begin.
function callsFrom(run, exec) {
  if (!run.calls.length) {
    const blocks = run.reply.filter(block => block.type === 'tool-call')
    run.calls = blocks.slice(Math.max(0, blocks.findIndex(({ id }) => id === exec.callId))).map(fromBlock)
  }
  const position = run.calls.findIndex(call => call.id === exec.callId && !call.begun)
  return position < 0 ? [callOf(exec)] : run.calls.slice(position)
}

// The harness logs the deltas as well as each block's end, so both change. `edits` are by the index of the block.
function* withArguments(chunks, edits) {
  const written = new Set()
  for (const chunk of chunks) {
    const text = edits.get(chunk.index)
    if (text === undefined || chunk.type === 'block-start') yield chunk
    else if (chunk.type === 'block-end') yield { ...chunk, block: { ...chunk.block, arguments: text } }
    else if (!written.has(chunk.index)) yield { ...chunk, argumentsDelta: text }
    if (chunk.type === 'tool-call-delta') written.add(chunk.index)
  }
}
