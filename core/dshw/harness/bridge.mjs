// The bridge between DeepSeek Harness and dshw. `dshw attach` writes these files, and `dshw detach` removes them.
//
// It forwards model calls, tool calls and hooks to one Python worker, as JSON lines, and carries out the answers.
// Whatever the worker does, nothing here may throw into the harness, leave a promise rejected, or wait for ever.
export const name = 'dshw-bridge'
export const inject = ['tools', 'systemPrompt']

export async function apply(ctx, config) {
  // Some releases do not start if a plugin fails to import. `dshw doctor` names a missing part.
  const bridge = await import('./bridge/main.mjs').catch(() => undefined)
  await bridge?.start(ctx, config)
}
