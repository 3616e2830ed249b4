import { PARKED } from '../../graph/graph.js';
import type { WebSource } from '../../providers/chat/types.js';
import { RecordFailure } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import type { Check } from '../checks/check.js';
import type { Action, StepExecution } from '../record-context.js';
import { withdrawRepliesOnError } from '../record-context.js';
import type { StepCompiler } from '../step-type.js';
import { createModelCaller } from './caller.js';
import { createMessagesRenderer } from './messages.js';
import { createReplyChecker, formatCorrection } from './reply-checker.js';
import type { ModelRequest } from './request.js';
import { noteSources } from './web-search.js';

/** Decides the step's result when the last re-ask has failed too. `value` is the last reply. */
type InvalidOutputHandler = (failure: RecordFailure, value: unknown, execution: StepExecution) => Promise<unknown>;

/**
 * Compiles the loop that asks a model, checks the reply, and asks again with a description of what was wrong.
 * Output schemas, `validate`, decision steps, judges and the eval-loop pattern all run on this loop.
 */
export function compileModelRequest(
  request: ModelRequest,
  compiler: StepCompiler,
  checks: readonly Check[] = [],
  onInvalid: InvalidOutputHandler = (failure) => Promise.reject(failure),
): Action {
  const { settings, maxReasks, onReask = [] } = request;
  const firstCaller = createModelCaller(request, compiler);
  const reaskCallers = onReask.map(({ model = request.model, ...override }) =>
    createModelCaller({ ...request, model, settings: { ...settings, ...override } }, compiler),
  );
  const renderMessages = createMessagesRenderer(request);
  const checkReply = createReplyChecker(settings.schema, checks);

  return (state, execution) =>
    withdrawRepliesOnError(execution, async (calledPlaces) => {
      const messages = await renderMessages(state, execution);
      if (messages === PARKED) return PARKED;
      let callModel = firstCaller;
      let sources: WebSource[] = [];
      for (let reasks = 0; ; reasks++) {
        const place = reasks === 0 ? execution.place : `${execution.place}#${reasks}`;
        const reply = await callModel(messages, { ...execution, place }, calledPlaces);
        if (reply === PARKED) return PARKED;
        // A re-ask that makes no search of its own rests on the sources of the reply before it.
        sources = reply.sources ?? sources;
        const checked = await checkReply(reply.text, state, { ...execution, place: reply.place });
        if (checked === PARKED) return PARKED;
        if (!checked.problem) {
          noteSources(sources, execution);
          return checked.value;
        }
        if (reasks === maxReasks) {
          const requirement = checks.length > 0 ? 'passed the checks' : 'fitted output_schema';
          const message = `No reply ${requirement} in ${formatCount(reasks + 1, 'try', 'tries')}. The last: ${checked.problem}`;
          const result = await onInvalid(new RecordFailure('invalid_output', message), checked.value, execution);
          noteSources(sources, execution);
          return result;
        }
        messages.push(
          { role: 'assistant', content: reply.text },
          { role: 'user', content: formatCorrection(checked.problem, settings.schema) },
        );
        callModel = reaskCallers[reasks] ?? callModel;
      }
    });
}
