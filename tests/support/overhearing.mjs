// A harness plugin for tests. It writes down each piece of text as the agent's loop receives it.
import fs from 'node:fs'

export const name = 'overhearing'

export function apply(ctx, { file }) {
  ctx.on('agent/assistant-stream', ({ frame }) => {
    if (frame.chunk?.type === 'text-delta') fs.appendFileSync(file, frame.chunk.text)
  })
}
