import js from "@eslint/js";
import globals from "globals";

export default [
    { ignores: ["build*/"] },
    js.configs.recommended,
    {
        languageOptions: { globals: globals.browser },
        rules: {
            eqeqeq: "error",
            "max-len": ["error", 100],
            "max-lines-per-function": ["error", 80],
            "no-shadow": "error",
            "no-var": "error",
            "prefer-const": "error",
            // Text from a trace has to stay text.
            "no-restricted-properties": [
                "error",
                { property: "innerHTML" },
                { property: "outerHTML" },
                { property: "insertAdjacentHTML" },
            ],
        },
    },
];
