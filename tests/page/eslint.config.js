// .ci/run uses this from the top of the source, and finds the packages through NODE_PATH.
"use strict";
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
	js.configs.recommended,
	{
		languageOptions: { sourceType: "script", globals: globals.browser },
		rules: { eqeqeq: "error", "no-var": "error", strict: ["error", "global"],
			"no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"]
				.map((property) => ({ property, message: "Names must stay text." }))] },
	},
	{
		files: ["tests/**"],
		languageOptions: { sourceType: "commonjs", globals: globals.node },
		rules: { "no-restricted-properties": "off" },
	},
];
