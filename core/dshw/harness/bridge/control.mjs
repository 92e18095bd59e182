import { Asks } from './asks.mjs'
import { Holds } from './holds.mjs'
import { obey } from './orders.mjs'
import { Runs } from './runs.mjs'
import { safely } from './safely.mjs'

const BEFORE_A_HOLD = new Set(['turn/start', 'step/end', 'tool/call'])
const UNREADABLE = 'dshw cannot read its breakpoints, so none holds this run. The user can run `dshw doctor` for the cause.'

// Gives dshw's user control of the runs. `dshw.live.relay` is the worker's end.
export class Control {
  #isConfigured = false

  constructor(ctx, hooks, saved) {
    Object.assign(this, { hooks, saved })
    this.runs = new Runs(ctx, hooks)
    this.holds = new Holds(ctx, this.runs)
    this.asks = new Asks(ctx, this.runs)
    ctx.on('session/event', safely((_, { type }) => !hooks.status.worker && BEFORE_A_HOLD.has(type) && this.#recall()))
  }

  configure({ watched, breakpoints }) {
    this.#isConfigured = true
    Object.assign(this.runs, { watched, breakpoints })
  }

  async obey({ id, order }) {
    const refusal = await obey(this.runs, order).catch(() => 'failed')
    this.runs.publish({ [id]: refusal ?? '' })
  }

  // Returns the warnings that apply now, as {id, text}.
  warnings() {
    const { status, worker } = this.hooks
    if (status.worker) return !this.#isConfigured && this.saved.read()?.length ? [{ id: 'unreadable', text: UNREADABLE }] : []
    if (worker.isReturning || !this.runs.breakpoints.length) return []
    const text =
      "dshw's worker is not running, so its breakpoints cannot be checked, and the turn ends wherever one might match. " +
      'The user can run `dshw doctor` for the cause, or `dshw break remove --all`. ' +
      `If dshw is uninstalled, delete ${this.saved.file} and restart the harness.`
    return [{ id: 'unchecked', text }]
  }

  // With no worker to tell of them, a breakpoint would lapse, and one that was removed would go on ending turns.
  #recall() {
    const saved = this.saved.read()
    if (saved && JSON.stringify(saved) !== JSON.stringify(this.runs.breakpoints)) this.runs.breakpoints = saved
  }
}
