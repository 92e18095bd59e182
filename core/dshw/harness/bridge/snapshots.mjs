import { wrapSteps } from './steps.mjs'

const EVENT = 'step_begins'

// Holds each step until the worker has a snapshot of the workspace. Without an answer, the step goes on.
export function snapshotSteps(ctx, hooks) {
  wrapSteps(ctx, () => hooks.wants(EVENT), async function* (agent, { signal }, next) {
    await hooks.ask(EVENT, { agent, signal }, {}).catch(() => {})
    yield* next()
  })
}
