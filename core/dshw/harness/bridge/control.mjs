import { Asks } from './asks.mjs'
import { Holds } from './holds.mjs'
import { obey } from './orders.mjs'
import { Runs } from './runs.mjs'

// Gives dshw's user control of the runs. `dshw.live.relay` is the worker's end.
export class Control {
  constructor(ctx, hooks) {
    this.runs = new Runs(ctx, hooks)
    this.holds = new Holds(ctx, this.runs)
    this.asks = new Asks(ctx, this.runs)
  }

  configure({ watched, breakpoints }) {
    Object.assign(this.runs, { watched, breakpoints })
  }

  async obey({ id, order }) {
    const refusal = await obey(this.runs, order).catch(() => 'failed')
    this.runs.publish({ [id]: refusal ?? '' })
  }
}
