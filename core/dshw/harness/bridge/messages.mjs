// The harness's messages, their content, and the chunks in which a reply streams.

const TASK_SOURCES = ['user', 'team-message']

export const asContent = text => [{ type: 'text', text }]
export const textOf = content => content.flatMap(block => (block.type === 'text' ? [block.text] : [])).join('\n')
export const setsTask = ({ source }) => TASK_SOURCES.includes(source?.kind)
export const isDelta = chunk => chunk.type.endsWith('-delta')

// A message from dshw to the model.
export function message(text) {
  return { id: crypto.randomUUID(), role: 'user', content: asContent(text), source: { kind: 'workbench' } }
}

// A message that the harness's own page shows to the user.
export function remark(text) {
  return { ...message(text), source: { kind: 'workbench', form: 'notice', summary: text } }
}
