// A stand-in for a support bot. It quotes the policy, but gets a set share of its answers wrong.
const { createHash } = require("node:crypto");

module.exports = class Bot {
  constructor({ config }) {
    this.config = config;
  }

  id() {
    return "support-bot";
  }

  async callApi(_prompt, { vars }) {
    const { wrongFigure, noAnswer, greeting = "" } = this.config;
    // A hash in place of chance, so that every eval gives the same outputs.
    const roll = createHash("sha256").update(greeting + vars.question).digest()[0] / 256;
    if (roll < wrongFigure) {
      return { output: greeting + vars.policy.replace(/\d+/, (figure) => figure * 2) };
    }
    if (roll < wrongFigure + noAnswer) {
      return { output: `${greeting}Our help centre has more on this topic.` };
    }
    return { output: greeting + vars.policy };
  }
};
