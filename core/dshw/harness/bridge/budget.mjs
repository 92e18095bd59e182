import { wrapSteps } from './steps.mjs'
import { warnUser } from './warnings.mjs'

const EVENT = 'before_request'

// Fails a step's request before it is sent if the worker finds a budget reached. The turn then ends with that reason,
// as it does when a provider refuses, and the prompt stays in the history. Without an answer the request goes out, and
// the user is told.
// Call this after everything else that wraps `llm/stream`, so that nothing sees a request that was never made.
export function keepToBudget(ctx, hooks) {
  let warning = '' // a warning from the latest check, if it was incomplete

  async function* checked(agent, { signal }, next) {
    const { result, error } = await hooks.ask(EVENT, { agent, signal }, {}).catch(error => ({ error }))
    if (!signal?.aborted) warning = result ? result.remark : `The budget could not be checked. ${error}`
    if (result?.decision !== 'deny') return yield* next()
    yield { type: 'finish', reason: { kind: 'error', failure: { message: result.reason, code: result.code } } }
  }

  wrapSteps(ctx, () => hooks.wants(EVENT), checked)
  warnUser(ctx, () => (warning && hooks.wants(EVENT) ? [{ id: warning, text: `dshw: ${warning}` }] : []))
}
