import { message, remark } from './messages.mjs'
import { safely } from './safely.mjs'

// Lets the worker's hooks continue a turn that is about to end. If anything fails, the turn just ends.
export function steerTurns(ctx, hooks) {
  const agentState = agent => ({
    planning: safely(() => isPlanning(ctx.get('planMode').get(agent)))() ?? false,
    goal_paused: safely(() => ['paused', 'blocked'].includes(ctx.get('goals').get(agent).phase))() ?? false,
    subagents: ctx.get('agents').list().filter(other => worksFor(other, agent)).length,
  })

  async function review({ agent, signal }) {
    const { result } = await hooks.ask('stop', { agent, signal }, agentState(agent))
    if (!result || signal.aborted) return
    for (const text of result.notices) agent.steer(message(text))
    // Straight into the log: anything in the inbox would cost the agent another step.
    if (result.remark) agent.session.append('user/message', remark(result.remark), { surfaceOp: 'append' })
  }

  ctx.on('agent/turn-stopping', stop => (hooks.wants('stop') ? review(stop).catch(() => {}) : undefined))
}

const isPlanning = ({ active, pending }) => pending ?? active

function worksFor({ session: { header }, status }, parent) {
  return header.parentSession === parent.session.id && header.origin === 'subagent' && status === 'running'
}
