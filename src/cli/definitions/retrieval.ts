// The commands that fill and search a pipeline's collections of documents.
import { type Command, Option } from 'commander';
import { addCommand, lazyAction, loadEngineHandlers, PIPELINE_HELP } from './common.js';
import { collectFilter, parseAmount, wholeNumberParser } from './parsers.js';
import { addReadOptions, addRunOptions } from './shared-options.js';

export function defineRetrievalCommands(program: Command): void {
  defineIndex(program);
  defineSearch(program);
}

function defineIndex(program: Command): void {
  const index = addCommand(program, {
    name: 'index',
    summary: "put documents into a pipeline's collection",
    details: 'When it is run again, it embeds only what has changed.',
    examples: ['rowmill index answers manuals --sync'],
  })
    .argument('<pipeline>', PIPELINE_HELP)
    .argument('<docs...>', 'tables with id and text, Markdown or text files, or folders of them')
    .option('--collection <name>', 'which one, if the pipeline has several')
    .option('--id-field <field>', "the field that holds a document's id (default: id)")
    .option('--text <template>', 'makes the text from other fields, as in "{{ title }}: {{ body }}"')
    .option('--sync', 'also remove the documents that are gone')
    .option('--rebuild', 'drop the collection first')
    .option('--simulate', 'free, offline, made-up vectors, in a collection of their own');
  addReadOptions(addRunOptions(index)).action(lazyAction(loadEngineHandlers, 'index'));
}

function defineSearch(program: Command): void {
  addCommand(program, {
    name: 'search',
    summary: 'show what a query finds in a collection',
    examples: ['rowmill search answers "when do I get my money back" -k 3'],
  })
    .argument('<pipeline>', PIPELINE_HELP)
    .argument('<query>')
    .option('--collection <name>', 'a retrieve step, or its collection (default: the first)')
    .option('-k, --limit <n>', 'how many passages (default: retrieval_k)', wholeNumberParser(1))
    .addOption(
      new Option('--mode <mode>', "how to search (default: the step's own)").choices(['dense', 'keyword', 'hybrid']),
    )
    .option('--threshold <score>', 'the lowest score to show', parseAmount)
    .option('--filter <field=value>', 'only passages with this in their payload; may be repeated', collectFilter)
    .option('--simulate', 'search the collection that index --simulate made')
    .addOption(new Option('--redis <url>').hideHelp())
    .action(lazyAction(loadEngineHandlers, 'search'));
}
