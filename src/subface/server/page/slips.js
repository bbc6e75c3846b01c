// A press often puts another button where the first one was: the next question's Yes, a dialog's
// Remove, an Undo. So the rest of a double click, or of a key that is held down, presses nothing.

function dropIf(isSlip) {
  return (event) => {
    if (!isSlip(event) || !event.target.closest("button:not(.repeats)")) return;
    event.preventDefault();
    event.stopPropagation();
  };
}

const secondClick = ({ detail }) => detail > 1;
const heldEnter = ({ key, repeat }) => key === "Enter" && repeat;
addEventListener("click", dropIf(secondClick), { capture: true });
addEventListener("keydown", dropIf(heldEnter), { capture: true });
