import sdk from "../../sdk/typescript/eslint.config.js";

export default [
  ...sdk,
  {
    files: ["src/**"],
    languageOptions: { parserOptions: { tsconfigRootDir: import.meta.dirname } },
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: "[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]",
          message: "Text from users and guests must never be parsed as markup.",
        },
      ],
    },
  },
];
