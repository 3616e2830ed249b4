// The commands that measure and review a pipeline's quality.
import type { Command } from 'commander';
import { addCommand, addStoreCommand, lazyAction, loadEngineHandlers, PIPELINE_HELP, RUN_HELP } from './common.js';
import { repeatable, wholeNumberParser } from './parsers.js';
import { addReadOptions, addRunOptions } from './shared-options.js';

export function defineEvaluationCommands(program: Command): void {
  defineEval(program);
  defineBaseline(program);
  defineReview(program);
}

function defineEval(program: Command): void {
  const evaluation = addCommand(program, {
    name: 'eval',
    summary: "measure a pipeline's accuracy, or compare models",
    details: 'Given a finished run, it judges a sample of that again.',
    examples: [
      'rowmill eval triage --cases labelled.csv --expected team',
      'rowmill eval triage --model gpt-6-luna --model claude-haiku-5-5',
      'rowmill eval latest --sample 100',
    ],
  })
    .argument('<pipeline|run>', `${PIPELINE_HELP}; or ${RUN_HELP}`)
    .option('--cases <file>', "the test cases (default: the pipeline's test_cases)")
    .option('--expected <column>', 'measure accuracy against this column; the cases are then ordinary records')
    .option('--label <field>', 'the field of the output that holds the answer, if that is not clear')
    .option('--model <[step=]name>', 'answer with this model; repeat it to compare models', repeatable(String))
    .option('--reuse', 'take stored replies where the request is the same (default: ask afresh)')
    .option('--baseline <run|file>', 'compare with this evaluation (default: the pinned one)')
    .option('--against <pipeline>', 'compare with another pipeline on the same cases, under the same judge')
    .option('--junit <file>', 'write a JUnit report')
    .option('--reports <dir>', "where results.jsonl and summary.json go (default: eval in the pipeline's folder)")
    .option('--no-reports', 'write neither of them')
    .option('--history', "list the pipeline's evaluations, and run nothing")
    .option('--simulate', 'free, offline, made-up answers')
    .option('--judge <pipeline>', "for a run: judge by this pipeline's eval_config")
    .option('--sample <n>', 'only a random N (default: every case, or sample_size of a run)', wholeNumberParser(1))
    .option('--seed <n>', 'the seed of the sample (default: 0)', wholeNumberParser(0));
  addReadOptions(addRunOptions(evaluation)).action(lazyAction(loadEngineHandlers, 'eval'));
}

function defineBaseline(program: Command): void {
  addStoreCommand(program, {
    name: 'baseline',
    summary: 'pin an evaluation as the one that later ones are compared with',
    examples: ['rowmill baseline latest -o baseline.json'],
  })
    .argument('<run>', RUN_HELP)
    .option('-o, --output <file>', 'also write it to a file, to keep in git')
    .action(lazyAction(loadEngineHandlers, 'baseline'));
}

function defineReview(program: Command): void {
  addStoreCommand(program, {
    name: 'review',
    summary: 'list and answer the records that wait for a person',
    examples: ['rowmill review latest', 'rowmill review latest --reject 12 --note "Not a ticket"'],
  })
    .argument('<run>', RUN_HELP)
    .option('--accept <id>', 'accept the value; an id, or the line of a record with one question')
    .option('--correct <id>', 'put --value in its place')
    .option('--reject <id>', 'drop the record')
    .option('--value <value>', 'the correction: JSON, or plain text for a step that gives text')
    .option('--note <text>', 'why')
    .option('-o, --output <file>', 'write all waiting questions to a file, to be filled in')
    .option('--answers <file>', 'take the answers in such a file')
    .option('--change', 'replace an earlier answer, unless the run has used it')
    .option('--answered', 'list the latest answers instead of the questions')
    .option('--undo <id>', 'take an answer back, unless a run has used it')
    .option('--sample <n>', 'ask for labels on N records of a finished run', wholeNumberParser(1))
    .option('--cases <file>', 'write the accepted and corrected records as test cases')
    .option('--limit <n>', 'how many questions or answers to list (default: 20)', wholeNumberParser(1))
    .action(lazyAction(loadEngineHandlers, 'review'));
}
