// Calls no tool: run it after either of the other scripts, with the same --transcript.
prs.filter(({ draft }) => draft).map(({ number }) => number);
