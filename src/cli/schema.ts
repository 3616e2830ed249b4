import { pipelineSchemaText } from '../pipeline/editor-schema.js';
import { exitCodes } from './exit-codes.js';
import { printJson } from './terminal.js';

export default async function schemaCommand(): Promise<number> {
  printJson(pipelineSchemaText().trimEnd());
  return exitCodes.ok;
}
