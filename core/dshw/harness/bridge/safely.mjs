// Wraps a function so that it returns undefined instead of throwing into the harness.
export function safely(work) {
  return (...args) => {
    try {
      return work(...args)
    } catch {}
  }
}
