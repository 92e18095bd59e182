// Wires the parts of the bridge together, and runs its heartbeat.
import { advise } from './advice.mjs'
import { SavedBreakpoints } from './armed.mjs'
import { keepToBudget } from './budget.mjs'
import { Capture } from './capture.mjs'
import { Control } from './control.mjs'
import { answerDrill } from './drill.mjs'
import { Fallback } from './fallback.mjs'
import { gateTools } from './gate.mjs'
import { Hooks } from './hooks.mjs'
import { safely } from './safely.mjs'
import { snapshotSteps } from './snapshots.mjs'
import { Status } from './status.mjs'
import { steerTurns } from './steering.mjs'
import { holdStreams } from './streams.mjs'
import { Tools } from './tools.mjs'
import { warnUser } from './warnings.mjs'
import { Worker } from './worker.mjs'

const BEAT_MS = 1000

export async function start(ctx, config) {
  const status = new Status(config)
  const worker = new Worker(ctx, config, status)
  const tools = new Tools(ctx, worker, status)
  const capture = new Capture(ctx, worker, status)
  const hooks = new Hooks(ctx, worker, status)
  const fallback = new Fallback(config, hooks, status)
  steerTurns(ctx, hooks)
  advise(ctx, hooks)
  holdStreams(ctx, hooks, capture)
  snapshotSteps(ctx, hooks)
  const control = new Control(ctx, hooks, new SavedBreakpoints(config))
  gateTools(ctx, hooks, fallback, control)
  keepToBudget(ctx, hooks)
  warnUser(ctx, () => [...fallback.warnings(), ...control.warnings()])
  worker.listeners = {
    configure(settings) {
      capture.configure(settings.capture)
      tools.configure(settings.tools)
      hooks.configure(settings.hooks)
      fallback.configure(settings.policy)
      control.runs.onWorkerUp()
    },
    recorded: receipt => capture.confirm(receipt),
    control: settings => control.configure(settings),
    order: order => control.obey(order),
    down() {
      capture.countUnconfirmedAsLost()
      control.runs.onWorkerDown()
    },
  }
  ctx.effect(() => {
    const beat = () => {
      worker.beat()
      status.write()
      hooks.catchUp()
      answerDrill(ctx, status)
    }
    const heartbeat = setInterval(safely(beat), BEAT_MS).unref()
    const onExit = safely(() => {
      worker.flush()
      status.write({ stopped: true })
    })
    process.on('exit', onExit)
    return async () => {
      clearInterval(heartbeat)
      safely(() => control.runs.close())()
      await worker.stop()
      process.off('exit', onExit)
      onExit()
    }
  })
  worker.start()
  status.write()
  await worker.returned() // tools added after the first request would change its cached prefix
}
