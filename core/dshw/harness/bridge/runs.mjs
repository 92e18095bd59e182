import { Run } from './run.mjs'
import { safely } from './safely.mjs'

const CHECK_MS = 60000 // a breakpoint on a cost may have to read many logs
const REPEATED_RECORDS = 200 // sent again to a new worker, since the last may have died before it stored them
const SETTLE_MS = 150
const KEEP_ALIVE_MS = 1 << 30
const WORKER_GONE = {
  kind: 'hook',
  reason: 'dshw was holding this run and its worker did not come back, so the turn was ended. Run `dshw doctor`.',
}
const UNLOADED = { kind: 'hook', reason: 'dshw was unloaded while it held this run.' }

// The harness's runs and what each waits for. This is the truth of it, and the worker's store is only a copy,
// so a hold outlives any worker and has no deadline. `dshw.live.runs` defines what is published.
export class Runs {
  watched = false // a workbench is open
  breakpoints = [] // each {stage, session}. The worker matches their filters
  #runs = new Map() // by session id
  #records = new Map() // the latest interventions, by id
  #unsent = new Set()
  #publishing

  constructor(ctx, hooks) {
    Object.assign(this, { ctx, hooks, worker: hooks.worker })
    const onStatus = ({ agent, status }) => {
      const run = this.of(agent)
      if (status === 'running') run.onBusy()
      else run.onIdle()
      this.publish()
    }
    const onDisposed = ({ agent }) => {
      const run = this.#runs.get(agent.session.id)
      if (run?.agent !== agent) return
      run.onIdle()
      this.#runs.delete(run.id)
      this.publish()
    }
    ctx.on('agent/status', safely(onStatus))
    ctx.on('agent/disposed', safely(onDisposed))
    ctx.on('agent/inbox/claimed', safely(({ agent, message }) => this.of(agent).onClaimed(message)))
    ctx.on('session/event', safely((session, event) => this.#runs.get(session.id)?.onEvent(event)))
  }

  of(agent) {
    const { id, header } = agent.session
    if (this.#runs.get(id)?.agent !== agent) {
      const parent = header.origin === 'subagent' ? this.#runs.get(header.parentSession) : undefined
      this.#runs.set(id, new Run(agent, parent))
    }
    return this.#runs.get(id)
  }

  // The run, and then its subagents and theirs. Empty if it is not open here.
  family(id) {
    const run = this.#runs.get(id)
    return run ? [run, ...[...this.#runs.values()].filter(other => other.parent?.lineage.includes(id))] : []
  }

  isArmed(run, stage) {
    return this.breakpoints.some(each => each.stage === stage && (!each.session || run.lineage.includes(each.session)))
  }

  // Asks the worker which breakpoint matches, and what the guard's rules say. Resolves to {result} or {error}.
  async check(run, facts, signal) {
    const { workspace, prompt_id } = this.hooks.eventFields(run)
    const cwd = safely(() => this.ctx.get('workingDirectory').get(run.agent.session))()
    const question = { lineage: run.lineage, workspace, cwd, prompt_id, ...facts }
    const ask = () => this.worker.request('breakpoints', question, { ms: CHECK_MS, exec: { signal } })
    const answer = await ask()
    return answer.result || !this.worker.isReturning ? answer : this.worker.returned().then(ask)
  }

  // Shows something to the user. Its `answer` resolves to their order, or to `cancelled` once `signal` aborts.
  wait(run, facts, signal) {
    const { turn, step } = this.hooks.eventFields(run)
    const pending = { id: newId(), session: run.id, since_ms: Date.now(), turn, step, calls: [], ...facts }
    pending.answer = new Promise(resolve => {
      const keepAlive = setInterval(() => {}, KEEP_ALIVE_MS) // or `headless` would exit, with nothing left to wait for
      const onAbort = () => pending.settle({ action: 'cancelled' })
      pending.settle = order => {
        if (!run.pending.delete(pending)) return
        clearInterval(keepAlive)
        signal?.removeEventListener('abort', onAbort)
        if (pending.record) this.#save({ ...pending.record, end_ms: Date.now(), outcome: order.action })
        this.#publishSoon()
        resolve(order)
      }
      run.pending.add(pending)
      if (signal?.aborted) onAbort()
      else signal?.addEventListener('abort', onAbort)
    })
    this.#publishSoon()
    return pending
  }

  // Marks a wait that nobody but dshw's user can end. With a `kind`, it is recorded as held time.
  own(run, pending, kind, facts) {
    if (!run.pending.has(pending)) return
    pending.isOurs = true
    if (kind) pending.record = this.record(run, kind, { turn: pending.turn, step: pending.step, ...facts })
    this.onWorkerDown() // it may be down already
  }

  record(run, kind, facts) {
    const { turn, step } = this.hooks.eventFields(run)
    const [session, ...parents] = run.lineage
    return this.#save({ id: crypto.randomUUID(), session, parents, kind, start_ms: Date.now(), turn, step, ...facts })
  }

  // Ends the turns of a family. Resolves once all are idle.
  stop(family, cause, action, settleMs = SETTLE_MS) {
    const idle = Promise.all(family.map(run => run.stop(cause)))
    const busy = family.filter(run => run.stopping)
    const cancel = safely(() => busy.forEach(run => run.cancel()))
    // A cancel would discard a reply or a result that is held. So these are logged first, and the step's end cancels.
    const held = busy.filter(run => [...run.pending].some(({ isHold, kind }) => isHold && kind !== 'request'))
    for (const run of busy) for (const pending of run.pending) pending.settle({ action })
    if (held.length && settleMs) setTimeout(cancel, settleMs)
    else cancel()
    return idle
  }

  // Ends the turns that wait for dshw's user, unless the worker is up or comes back in time.
  async onWorkerDown() {
    await this.worker.returned()
    if (!this.hooks.status.worker && !this.worker.isReturning) this.#refuseHeld(WORKER_GONE)
  }

  // Once the bridge is unloaded nothing would check a call, so there is no time to log a held reply.
  close() {
    this.#refuseHeld(UNLOADED, 0)
    this.publish()
  }

  #refuseHeld(cause, settleMs) {
    for (const run of this.#runs.values()) {
      if ([...run.pending].some(({ isOurs }) => isOurs)) this.stop(this.family(run.id), cause, 'refused', settleMs)
    }
  }

  onWorkerUp() {
    this.#unsent = new Set(this.#records.keys())
    this.publish()
  }

  // `receipts` say, by the id of an order, what became of it.
  publish(receipts) {
    clearImmediate(this.#publishing)
    this.#publishing = undefined
    if (!this.hooks.status.worker) return
    const runs = [...this.#runs.values()].map(({ id, state, parent, pending }) => ({
      session: id,
      state,
      parent: parent?.id,
      pending: [...pending].map(({ answer, record, ...shown }) => shown),
    }))
    const interventions = [...this.#unsent].flatMap(id => this.#records.get(id) ?? [])
    this.#unsent.clear()
    this.worker.notify('runs', { pid: process.pid, runs, interventions, receipts })
  }

  // Not at once, so that a question which nobody can answer is never published.
  #publishSoon() {
    this.#publishing ??= setImmediate(safely(() => this.publish()))
  }

  #save(record) {
    this.#records.delete(record.id)
    this.#records.set(record.id, record)
    if (this.#records.size > REPEATED_RECORDS) this.#records.delete(this.#records.keys().next().value)
    this.#unsent.add(record.id)
    this.#publishSoon()
    return record
  }
}

export function newId() {
  return crypto.randomUUID().slice(-12)
}

// A call as the user is shown it.
export function callOf({ callId, name, arguments: args }) {
  return { id: callId, tool: name, arguments: typeof args === 'string' ? args : JSON.stringify(args ?? {}) }
}
