import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { fileURLToPath } from "node:url";
import typescript from "typescript-eslint";

export default defineConfig(js.configs.recommended, typescript.configs.strictTypeChecked, {
  languageOptions: {
    parserOptions: { projectService: true, tsconfigRootDir: fileURLToPath(new URL(".", import.meta.url)) },
  },
  rules: {
    eqeqeq: ["error", "always", { null: "ignore" }],
    "max-lines-per-function": ["error", 60],
    "no-eval": "error",
    // tsc checks the names in JavaScript files too.
    "no-undef": "off",
    "no-restricted-syntax": [
      "error",
      {
        selector: "MemberExpression[property.name=/^(innerHTML|outerHTML|insertAdjacentHTML|html)$/]",
        message: "Users' text stays text: build elements with h().",
      },
    ],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
