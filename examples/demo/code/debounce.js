// Call `action` only once the calls have stopped for `delay` milliseconds.
export function debounce(action, delay) {
  let timer = null;
  return (...values) => {
    if (timer !== null) {
      clearTimeout(timer);
    }
    timer = setTimeout(() => {
      timer = null;
      action(...values);
    }, delay);
  };
}
