// Puts the recording in place of the model, the tools and the user's approvals, for every agent of a harness.
import { innermost } from './listeners.mjs'
import { ScriptedModel, noReply } from './model.mjs'
import { failed } from './tools.mjs'

// `actorOf(id)` gives the actor of a session. One that has none gets no reply, and none of its tools run.
// Returns the model.
export function setStage(ctx, actorOf) {
  const model = new ScriptedModel(
    request => actorOf(request.sessionId)?.reply(request) ?? noReply('The recording has no reply to this request.'),
  )
  model.replaceProviders(ctx)

  const listeners = [
    innermost(ctx, 'agent/request', async ({ agent }, next) => {
      const config = await next()
      return actorOf(agent.id)?.route(config) ?? config
    }),
    innermost(ctx, 'tools/execute', async (exec, next) => {
      return actorOf(exec.agent?.id)?.tools.execute(exec, next) ?? failed()
    }),
  ]
  ctx.on('agent/turn-stopping', ({ agent }) => void actorOf(agent.id)?.beforeStop())
  ctx.on('session/event', (session, event) => {
    if (event.type === 'step/start') listeners.forEach(putLast => putLast())
    actorOf(session.id)?.observe(event)
  })

  // Added once the harness has loaded, to be outside its own listeners.
  ctx.get('appReady').onReady(() => {
    const beforeStep = (step, next) => actorOf(step.agent.id)?.beforeStep(step, next) ?? next()
    ctx.on('agent/pre-step', beforeStep, { prepend: true })
    // The web app would wait for a page to answer, and pass nothing on.
    const answer = async request => actorOf(request.agent.id)?.tools.answer(request) ?? 'rejected'
    ctx.on('approval/request', answer, { prepend: Boolean(ctx.get('webServer')) })
  })
  return model
}
