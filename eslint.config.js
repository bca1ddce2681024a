import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".*/", "build/", "dist/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "This parses user input as HTML. Build elements with buildElement().",
        })),
      ],
    },
  },
  {
    files: ["static/**/*.js"],
    ignores: ["static/api/transport.js", "static/site/**"],
    rules: {
      "no-restricted-globals": [
        "error",
        { name: "fetch", message: "Use the API client, so that the transport stays replaceable." },
      ],
    },
  },
];
