// Adds a waterfall listener that plugins wrap, as they would wrap the real provider or tool.
// Returns a function that puts it last again, since a plugin may add a listener at any time.
export function innermost(ctx, event, listener) {
  let remove = ctx.on(event, listener)
  return () => {
    remove()
    remove = ctx.on(event, listener)
  }
}
