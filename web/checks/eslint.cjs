// setup/lint.sh puts .deps/web on NODE_PATH.
const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      curly: "error",
      eqeqeq: "error",
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      complexity: ["error", 20],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Text must stay text; build nodes with dom.js.",
        })),
      ],
    },
  },
];
