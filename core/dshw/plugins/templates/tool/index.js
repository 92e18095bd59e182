// Gives the agent a tool that counts the words in a text, which models do badly. It copes with Chinese too.

export const name = '{{package}}'
export const inject = ['tools']

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' })

export function countWords(text) {
  return [...segmenter.segment(text)].filter(segment => segment.isWordLike).length
}

export function apply(ctx) {
  ctx.tools.register({
    name: '{{snake_name}}',
    description: 'Count the words and characters in a text exactly. Use it when a length limit matters.',
    parameters: {
      type: 'object',
      properties: { text: { type: 'string', description: 'The text to measure.' } },
      required: ['text'],
    },
    output: {
      schema: {
        type: 'object',
        properties: { words: { type: 'integer' }, characters: { type: 'integer' } },
        required: ['words', 'characters'],
      },
      // What the model reads.
      render: (_args, { words, characters }) => [{ type: 'text', text: `${words} words, ${characters} characters` }],
    },
    isConcurrencySafe: () => true,
    async execute(args) {
      // The harness does not hold arguments to `parameters`.
      if (typeof args?.text !== 'string') throw new Error('text must be a string')
      return { words: countWords(args.text), characters: [...args.text].length }
    },
  })
}
