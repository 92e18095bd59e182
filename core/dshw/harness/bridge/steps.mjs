import { safely } from './safely.mjs'

// Has `wrap(agent, options, next)` give the stream of a step's request, whenever `isWanted(agent)`.
export function wrapSteps(ctx, isWanted, wrap) {
  // Only the agent loop freezes its requests. dshw's own have a purpose, so they never come back here.
  const isStep = options => !options.purpose && Object.isFrozen(options)
  const agentFor = safely(options => {
    const agent = isStep(options) && ctx.get('agents').get(options.sessionId)
    return agent && isWanted(agent) && agent
  })
  const onStream = (options, next) => {
    const agent = agentFor(options)
    return agent ? wrap(agent, options, next) : next()
  }
  ctx.on('llm/stream', onStream, { prepend: true })
}
