import { safely } from './safely.mjs'

const SKIPPED = "Another plugin kept dshw's guard from checking this call, so it did not run. Tell the user."
const REFUSALS = {
  rejected: 'The user refused this call.',
  cancelled: 'This call needs approval, and the question was cancelled.',
  unanswered: 'This call needs approval, and nobody can give it in this session.',
}

const mayRun = decision => ['allow', 'ask'].includes(decision?.kind)
const details = ({ code }) => (code ? { info: { name: 'WorkbenchDenial', code } } : {})

// Holds each tool call until the user has released it and the worker has decided, and enforces that.
//
// Any plugin can overrule or skip a `pre-execute` listener. None can overrule `tools.guard`, but that cannot wait for
// an answer. So the listener finds the verdict, and the guard enforces it.
export function gateTools(ctx, hooks, fallback, { holds, asks }) {
  const denials = new WeakMap() // exec -> why it must not run, or undefined once it is cleared
  const isWatched = exec => hooks.wants('before_tool', exec.name) || fallback.covers(exec)

  async function verdictOn(exec) {
    const cwd = safely(() => ctx.get('workingDirectory').get(exec.agent.session))()
    const check = () => hooks.ask('before_tool', exec, { arguments: exec.arguments, cwd })
    let { result, error } = await check()
    // Only the guard waits for a restart. A gate of the judge lets its call through, and is not paid for twice.
    if (!result && hooks.worker.isReturning && fallback.covers(exec)) {
      await hooks.worker.returned()
      ;({ result, error } = await check())
    }
    if (result) {
      fallback.recover()
      return result
    }
    // The harness itself stops a call that was cancelled meanwhile.
    if (exec.signal?.aborted) return { decision: 'allow' }
    return fallback.verdictOn(exec, cwd ?? exec.agent?.session.header.cwd, error)
  }

  async function askUser({ agent, name, callId, signal }, reason) {
    try {
      const approval = ctx.get('approval')
      const request = { agent, toolName: name, callId, reason, signal }
      // Subagents and full-access sessions reject every question without showing it to anyone.
      const isShown = approval && approval.effectivePolicy?.(agent.session) !== 'never'
      const asksHere = !isShown && asks.isWatched
      const outcome = await (asksHere ? asks.approvalHere(request) : approval.request(request))
      if (outcome === 'allowed-once') return 'approved'
      if (outcome !== 'unavailable' && (isShown || asksHere)) return outcome
    } catch {}
    return 'unanswered'
  }

  async function decide(exec, next) {
    const verdict = await verdictOn(exec)
    if (verdict.decision === 'deny') return { kind: 'deny', reason: verdict.reason, ...details(verdict) }
    const others = await next()
    if (verdict.decision !== 'ask') return others
    if (!mayRun(others)) {
      hooks.tell('asked', exec, { outcome: 'cancelled', runs: false }) // another plugin's denial makes the question moot
      return others
    }
    const outcome = await askUser(exec, [verdict.question, others.reason].filter(Boolean).join('\n'))
    const mayGoUnanswered = fallback.policy.unanswered === 'allow' && !verdict.needsAnswer
    const runs = outcome === 'approved' || (outcome === 'unanswered' && mayGoUnanswered)
    hooks.tell('asked', exec, { outcome, runs })
    if (!runs) return { kind: 'deny', reason: `${REFUSALS[outcome]} ${verdict.reason}` }
    return outcome === 'approved' ? { kind: 'allow' } : others
  }

  async function screen(exec, next) {
    const byUser = holds.concerns(exec) ? await holds.admit(exec) : undefined
    if (!byUser && !isWatched(exec)) {
      denials.set(exec, undefined)
      return next()
    }
    const decision = byUser ?? (await decide(exec, next))
    denials.set(exec, mayRun(decision) ? undefined : (decision?.reason ?? SKIPPED))
    return decision
  }

  // `prepend` keeps this listener first only until another plugin prepends, so register it again at each step.
  let withdraw
  const goFirst = () => {
    withdraw?.()
    withdraw = ctx.on('tools/pre-execute', screen, { prepend: true })
  }
  goFirst()
  ctx.on('session/event', safely((_, { type }) => type === 'step/start' && goFirst()))
  const needsVerdict = exec => isWatched(exec) || holds.concerns(exec)
  ctx.tools.guard(exec => (denials.has(exec) || !needsVerdict(exec) ? denials.get(exec) : SKIPPED))
}
