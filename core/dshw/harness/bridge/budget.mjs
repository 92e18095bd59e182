import { safely } from './safely.mjs'
import { warnUser } from './warnings.mjs'

const SEAM = 'before_request'

// Fails a step's request before it is sent if the worker finds a budget reached. The turn then ends with that reason,
// as it does when a provider refuses, and the prompt stays in the history. Without an answer the request goes out, and
// the user is told.
// Call this last of those that wrap `llm/stream`, so that none of them sees a request that was never made.
export function keepToBudget(ctx, hooks) {
  let lapse = '' // what the latest check could not vouch for
  const isStep = options => !options.purpose && Object.isFrozen(options)
  const agentFor = safely(options => hooks.wants(SEAM) && isStep(options) && ctx.get('agents').get(options.sessionId))

  async function* checked(agent, { signal }, next) {
    const { result, error } = await hooks.ask(SEAM, { agent, signal }, {}).catch(error => ({ error }))
    if (!signal?.aborted) lapse = result ? result.remark : `The budget could not be checked. ${error}`
    if (result?.decision !== 'deny') return yield* next()
    yield { type: 'finish', reason: { kind: 'error', failure: { message: result.reason, code: result.code } } }
  }

  const onStream = (options, next) => {
    const agent = agentFor(options)
    return agent ? checked(agent, options, next) : next()
  }
  ctx.on('llm/stream', onStream, { prepend: true })
  warnUser(ctx, () => (lapse && hooks.wants(SEAM) ? [{ id: lapse, text: `dshw: ${lapse}` }] : []))
}
