/** The whole environment of a command under test. Of the developer's own variables, only the compile cache gets in. */
export const commandEnv = (variables: Record<string, string>) => ({
  NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
  ...variables,
});
