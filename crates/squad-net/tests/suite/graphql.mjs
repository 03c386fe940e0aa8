// Reads GraphQL requests as a JSON array, and prints the faults of each. Run where the schema is installed.
import { readFileSync } from "node:fs";
import { schema } from "@octokit/graphql-schema";
import { buildClientSchema, getVariableValues, parse, validate } from "graphql";

const github = buildClientSchema(schema.json);
const faults = JSON.parse(readFileSync(0, "utf8")).map(({ query, variables }) => {
  const document = parse(query);
  const { errors = [] } = getVariableValues(github, document.definitions[0].variableDefinitions, variables);
  return [...validate(github, document), ...errors].map(String).join("; ");
});
console.log(JSON.stringify(faults));
