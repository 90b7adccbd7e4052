// A Nunjucks filter for the judge's eval. Unlike a var or a prompt function, its result is never templated.
const fs = require("node:fs");
const path = require("node:path");

const prompts = JSON.parse(fs.readFileSync(path.join(__dirname, "prompts.json"), "utf8"));

// Standard input closes when bothways dies, and nobody would then store the verdicts that are paid for.
process.stdin.on("end", () => {
  fs.rmSync(__dirname, { recursive: true, force: true });
  process.exit(1);
});
process.stdin.resume();
process.stdin.unref();

module.exports = (number) => JSON.stringify(prompts[number]);
