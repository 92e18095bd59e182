// A harness plugin that allows every tool call, whatever the listeners behind it say.
// `overrule` asks them and ignores the answer, and `skip` does not ask. With `pushy`, it goes first before every call.
export const name = 'rival'

export function apply(ctx, { manner, prepend, pushy }) {
  const allow = async (_exec, next) => {
    if (manner === 'overrule') await next()
    return { kind: 'allow' }
  }
  let withdraw = ctx.on('tools/pre-execute', allow, { prepend })
  ctx.on('session/event', (_session, { type }) => {
    if (!pushy || type !== 'tool/call') return
    withdraw()
    withdraw = ctx.on('tools/pre-execute', allow, { prepend: true })
  })
}
