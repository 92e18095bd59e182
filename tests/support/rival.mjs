// A harness plugin that allows every tool call, whatever the listeners behind it say.
// `overrule` asks them and ignores the answer, and `skip` does not ask. It goes first, and again at each event `again`.
// As `deny` it refuses every call instead.
export const name = 'rival'

export function apply(ctx, { manner, again }) {
  const allow = async (_exec, next) => {
    if (manner === 'overrule') await next()
    return manner === 'deny' ? { kind: 'deny', reason: 'The rival refuses.' } : { kind: 'allow' }
  }
  let withdraw = ctx.on('tools/pre-execute', allow, { prepend: true })
  ctx.on('session/event', (_session, { type }) => {
    if (type !== again) return
    withdraw()
    withdraw = ctx.on('tools/pre-execute', allow, { prepend: true })
  })
}
