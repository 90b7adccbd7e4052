// Ends `promptfoo eval` with the bothways report. In promptfooconfig.yaml:
//
//   extensions:
//     - file://bothways.cjs:afterAll
//   metadata:
//     bothways: [--judge, "openai:MODEL", --push]  # optional: arguments for `bothways run`
const { spawnSync } = require("node:child_process");

exports.afterAll = ({ evalId, config }) => {
  if (process.env.PROMPTFOO_STARTED_BY_BOTHWAYS) return;
  const options = [config.metadata?.bothways ?? []].flat().map(String);
  // The hook runs before Promptfoo prints its table and writes its files.
  process.once("exit", (status) => {
    const verdict = judge(evalId, options);
    process.exitCode = status || verdict;
  });
};

function judge(evalId, options) {
  const run = spawnSync("bothways", ["run", `promptfoo:${evalId}`, ...options], { stdio: "inherit" });
  if (run.error) console.error(`Cannot start bothways (${run.error.code}). Activate the environment that has it.`);
  return run.status ?? 3;
}
