import { Failure } from '../errors.js';
import type { State } from '../graph/graph.js';
import type { Message } from '../providers/provider.js';
import { type Decision, isChosen, undecided } from '../retrieval/decision.js';
import { compileTemplate } from '../template/template.js';
import { Missing, member } from '../template/values.js';

export interface Wording {
  /** Plain text that goes before the system message. */
  profile?: string;
  system: string;
  user: string;
  /** Each input variable that earlier results may hold, with the names of those results. */
  borrowed: [string, string[]][];
  /** They go last, since a decision makes them differ from record to record. */
  presentation?: { rules: [name: string, rule: string][]; areChosen: boolean };
}

export function messagesRenderer({
  profile,
  system,
  user,
  borrowed,
  presentation,
}: Wording): (state: State) => Message[] {
  const [systemTemplate, userTemplate] = [compileTemplate(system), compileTemplate(user)];
  return (state) => {
    const scope = borrowed.reduce(borrow, state);
    const instructions = [profile, systemTemplate.render(scope).trim(), presentation && rulesFor(state, presentation)]
      .filter(Boolean)
      .join('\n\n');
    const question = userTemplate.render(scope).trim();
    if (!question) throw new Failure('empty_prompt', 'The user message is empty for this record.');
    const asked: Message = { role: 'user', content: question };
    return instructions ? [{ role: 'system', content: instructions }, asked] : [asked];
  };
}

function rulesFor(state: State, { rules, areChosen }: NonNullable<Wording['presentation']>): string {
  const { mode, rules: listed } = (areChosen ? (state.decision as Decision) : undecided).presentationRules;
  const chosen = rules.filter(([name]) => isChosen(name, mode, listed));
  return chosen.length > 0 ? `[Presentation rules]\n${chosen.map(([, rule]) => `- ${rule}`).join('\n')}` : '';
}

/** A record's own field wins over a key of the same name in an earlier result. */
function borrow(state: State, [name, holders]: Wording['borrowed'][number]): State {
  if (Object.hasOwn(state, name)) return state;
  const value = holders.map((holder) => member(state[holder], name, name)).find((found) => !(found instanceof Missing));
  return value === undefined ? state : { ...state, [name]: value };
}
