// The team: what waits for a person, who is working, and the newest runs.

/** @typedef {{id: string, name: string, role: string, kind: string}} Member */
/** @typedef {{member: string, task: string, since: string}} Task */
/** @typedef {{id: string, text: string, from: string, asked: string, stale: boolean, run?: string, subject: string | null, author: string | null}} Question */
/** @typedef {{subject: string, state: string, reviewer: string, reason: string, lockedAuthors: string[], overrides: {author: string}[], successor?: string}} Lockout */
/** @typedef {{name: string, members: Member[], active: Task[], review_owed: (Task & {paths: string[]})[], questions: Question[], lockouts: Lockout[], proposals: Entry[], runs: Run[], problems: {file: string, message: string}[]}} Team */

/** @type {() => View} */
function teamView() {
  const [questions, proposals, lockouts, owed, problems] = [1, 2, 3, 4, 5].map(() => listOf(""));
  const members = listOf("Nobody is on the team yet. Run squad init --auto.", "members");
  const runs = listOf(NO_RUNS);
  const summary = h("p", "lead");
  const node = [
    h("h1", "", "Team"),
    summary,
    section("Waiting for you", questions),
    section("Proposed by members", proposals),
    section("Members", members),
    section("Lockouts", lockouts),
    section("Review owed", owed),
    section("Newest runs", runs),
    section("Problems in the team's files", problems),
  ];
  async function draw() {
    const working = new Set(team.active.map((task) => task.member)).size;
    const waiting = team.questions.length + team.proposals.length;
    const who = ["Nobody is", "One member is"][working] ?? `${working} members are`;
    const what = ["Nothing waits", "One thing waits"][waiting] ?? `${waiting} things wait`;
    summary.textContent = `${who} working. ${what} for you.`;
    rows(questions, team.questions, questionRow);
    rows(proposals, team.proposals, proposalRow);
    rows(members, team.members.map((member) => ({ member, tasks: team.active.filter((task) => task.member === member.id) })), memberCard);
    rows(lockouts, team.lockouts, lockoutRow);
    rows(owed, team.review_owed, (it) => h("li", "", h("p", "", it.task), facts(it.member, it.paths.slice(0, 4).join(", "), when(it.since))));
    rows(runs, ownRuns().slice(0, 5), runRow);
    rows(problems, team.problems, (it) => h("li", "", h("p", "", it.message), facts(it.file)));
  }
  return { node, refresh: draw };
}

/** @type {(shown: {member: Member, tasks: Task[]}) => HTMLElement} */
function memberCard({ member, tasks }) {
  const doing = tasks.map((task) => h("p", "doing", h("span", "", task.task || "working"), when(task.since)));
  const about = h("div", "", h("h3", "", member.name), facts(member.role, member.kind === "human" && "a person"), doing);
  return h("li", tasks.length > 0 ? "card working" : "card", avatar(member.name), about);
}

/** @type {(question: Question) => HTMLElement} */
function questionRow(question) {
  const text = field("Your answer");
  /** @type {(verdict: string | null) => () => Promise<unknown>} */
  const answer = (verdict) => () => act({ action: "answer", id: question.id, text: text.value || (verdict === "approve" ? "Approved" : ""), verdict }, "Answered.");
  const takesVerdict = question.subject || question.author || (question.run && question.from === "squad");
  const verdicts = takesVerdict ? [button("Approve", answer("approve")), button("Reject", answer("reject"))] : null;
  const run = question.run && h("a", { href: `#runs/${question.run}` }, "see the run");
  return h("li", "question", h("p", "prose", question.text), facts(`from ${question.from}`, when(question.asked), question.stale && "stale", run), text, h("div", "actions", button("Answer", answer(null), "primary"), verdicts));
}

/** @type {(entry: Entry) => HTMLElement} */
function proposalRow(entry) {
  const confirm = button("Confirm", () => act({ action: "confirm", id: entry.id }, "Confirmed."), "primary");
  const drop = button("Forget", () => act({ action: "forget", id: entry.id, reason: "" }, "Forgotten."));
  return h("li", "", h("h3", "", entry.title), h("p", "prose", entry.text), facts(entry.by, entry.date), h("div", "actions", confirm, drop));
}

/** @type {(lockout: Lockout) => HTMLElement} */
function lockoutRow(lockout) {
  const { subject } = lockout;
  const reason = field("Why you override it", 1);
  const locked = lockout.lockedAuthors.filter((author) => !lockout.overrides.some((it) => it.author === author));
  /** @type {(author: string | null) => () => Promise<unknown>} */
  const override = (author) => () => act({ action: "override", subject, author, reason: reason.value }, "Overridden.");
  const actions = h("div", "actions", locked.map((author) => button(`Let ${author} revise`, override(author))), button("Accept the work", override(null)));
  const about = facts(`rejected by ${lockout.reviewer}`, locked.length > 0 && `locked out: ${locked.join(", ")}`, lockout.successor && `${lockout.successor} revises`);
  return h("li", "", h("div", "spread", h("h3", "", subject), pill(lockout.state)), h("p", "prose", lockout.reason), about, h("details", "", h("summary", "", "Override"), reason, actions));
}
