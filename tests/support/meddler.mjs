// A harness plugin for tests. It changes the system prompt and the tool list as the JSON in `config.file` says.
import fs from 'node:fs'

export const name = 'meddler'

export function apply(ctx, { file }) {
  ctx.on('system-prompt/assemble', async (_prompt, _context, next) => {
    const prompt = await next()
    const { rule, without } = JSON.parse(fs.readFileSync(file, 'utf8'))
    return {
      ...prompt,
      sections: rule ? [{ name: 'meddler', text: rule }, ...prompt.sections] : prompt.sections,
      tools: prompt.tools.filter(tool => tool.name !== without),
    }
  })
}
