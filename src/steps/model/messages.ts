import { PARKED, type Parked, type State, type Task } from '../../graph/graph.js';
import type { ChatMessage } from '../../providers/chat/types.js';
import { isSelected, readDecision } from '../../retrieval/decision.js';
import { compileExpression } from '../../template/expression.js';
import { compileTemplate } from '../../template/template.js';
import { getMember, Missing, parseIfJson, requireValue, toText } from '../../template/values.js';
import { RecordFailure } from '../../util/errors.js';
import type { RecordContext } from '../record-context.js';

/** One of a step's `input_variables`, with the earlier results that may have it as a key, latest first. */
export type InputVariable = [name: string, resultNames: string[]];

/** The templates of one few-shot question and its answer. */
interface Example {
  user: string;
  assistant: string;
}

/** Everything that is needed to turn a record into chat messages. */
export interface PromptTemplate {
  /** Plain text that goes at the start of the system message. */
  profile?: string;
  system: string;
  /** The few-shot turns. Absent if there are none, so that the pipeline's hash is as earlier versions stored it. */
  examples?: Example[];
  user: string;
  /** The input variables that may come from an earlier result, if the record has no field of that name. */
  borrowed: InputVariable[];
  /** An expression that gives URLs, or the names of files in the pipeline's file folder. */
  images?: string;
  /** The same for PDFs. */
  files?: string;
  /** The rules end the system message, since they differ between records when a decision step chooses them. */
  presentation?: { rules: [name: string, rule: string][]; areChosen: boolean };
}

/** The returned function renders one record's system message, unless it is empty, its examples and its user message. */
export function createMessagesRenderer(template: PromptTemplate): Task<RecordContext, ChatMessage[]> {
  const evaluateImages = template.images === undefined ? undefined : compileExpression(template.images);
  const evaluateFiles = template.files === undefined ? undefined : compileExpression(template.files);
  const systemTemplate = compileTemplate(template.system);
  const exampleRenderers = (template.examples ?? []).map(compileExample);
  const userTemplate = compileTemplate(template.user);
  return async (state, execution) => {
    const variables = addInputVariables(template, state);
    const system = buildSystemMessage(template, systemTemplate.render(variables), state);
    const examples = exampleRenderers.flatMap((render) => render(variables));
    const user = userTemplate.render(variables).trim();
    if (!user) throw new RecordFailure('empty_prompt', 'The user message is empty for this record.');
    const { gate } = execution.context;
    const images = evaluateImages ? await resolveEach(evaluateImages(variables), (name) => gate.image(name)) : [];
    if (images === PARKED) return PARKED;
    const files = evaluateFiles
      ? await resolveEach(requireFiles(evaluateFiles(variables)), (name) => gate.pdf(name))
      : [];
    if (files === PARKED) return PARKED;
    const userMessage: ChatMessage = {
      role: 'user',
      content: user,
      ...(images.length > 0 && { images }),
      ...(files.length > 0 && { files }),
    };
    const turns = [...examples, userMessage];
    return system ? [{ role: 'system', content: system }, ...turns] : turns;
  };
}

/** Providers reject an empty message. An example whose two messages are both empty for a record is left out. */
function compileExample(example: Example, index: number): (variables: State) => ChatMessage[] {
  const templates = (['user', 'assistant'] as const).map((role) => ({ role, ...compileTemplate(example[role]) }));
  return (variables) => {
    const messages = templates.map(({ role, render }) => ({ role, content: render(variables).trim() }));
    const [empty, alsoEmpty] = messages.filter(({ content }) => !content);
    if (!empty) return messages;
    if (alsoEmpty) return [];
    throw new RecordFailure(
      'empty_prompt',
      `The ${empty.role} message of example ${index + 1} is empty for this record.`,
    );
  };
}

/** Puts the profile before the step's own system text, and the presentation rules after it. */
export function buildSystemMessage({ profile, presentation }: PromptTemplate, text: string, state: State): string {
  const rules = presentation && formatPresentationRules(presentation, state);
  return [profile, text.trim(), rules].filter(Boolean).join('\n\n');
}

/** Without its document the model would still answer, so only an empty list may stand for no file. */
function requireFiles(value: unknown): unknown {
  if (Array.isArray(value) || toText(requireValue(value)).trim()) return value;
  throw new RecordFailure('bad_file', 'The record names no file. If it needs none, end "files" with "or []".');
}

/** `value` is a URL or a file's name, or a list of those. Blank ones are left out. */
async function resolveEach<Attachment>(
  value: unknown,
  resolve: (name: string) => Promise<Attachment | Parked>,
): Promise<Attachment[] | Parked> {
  const names = [parseIfJson(requireValue(value))]
    .flat()
    .map((name) => toText(name).trim())
    .filter(Boolean);
  const attachments = await Promise.all(names.map(resolve));
  return attachments.every((one): one is Awaited<Attachment> => one !== PARKED) ? attachments : PARKED;
}

function formatPresentationRules(
  { rules, areChosen }: NonNullable<PromptTemplate['presentation']>,
  state: State,
): string {
  const selection = readDecision(state, areChosen).presentationRules;
  const selected = rules.filter(([name]) => isSelected(name, selection.mode, selection.rules));
  return selected.length > 0 ? `[Presentation rules]\n${selected.map(([, rule]) => `- ${rule}`).join('\n')}` : '';
}

/** Gives the variables that the prompt can read: the state, and the `input_variables` that come from earlier results. */
export function addInputVariables({ borrowed }: PromptTemplate, state: State): State {
  return borrowed.reduce(addInputVariable, state);
}

/** A record's own field wins over a key of the same name in an earlier result. */
function addInputVariable(state: State, [name, resultNames]: InputVariable): State {
  if (Object.hasOwn(state, name)) return state;
  const candidates = resultNames.map((resultName) => getMember(state[resultName], name, name));
  const value = candidates.find((candidate) => !(candidate instanceof Missing));
  return value === undefined ? state : { ...state, [name]: value };
}
