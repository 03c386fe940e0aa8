// Conversations with the team.

/** @type {() => View} */
function chatView() {
  return { node: [h("h1", "", "Chat"), h("p", "lead", "Start squad rc to talk to the team from here.")] };
}
