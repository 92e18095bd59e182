import { safely } from './safely.mjs'

// Has `wrap(agent, options, next)` give the stream of each step's request, while a hook wants `event`.
export function wrapSteps(ctx, hooks, event, wrap) {
  // Only the agent loop freezes its requests. dshw's own have a purpose, so they never come back here.
  const isStep = options => !options.purpose && Object.isFrozen(options)
  const agentFor = safely(options => hooks.wants(event) && isStep(options) && ctx.get('agents').get(options.sessionId))
  const onStream = (options, next) => {
    const agent = agentFor(options)
    return agent ? wrap(agent, options, next) : next()
  }
  ctx.on('llm/stream', onStream, { prepend: true })
}
