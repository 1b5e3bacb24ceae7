// How many commits each author of an open pull request has. The look-ups run at once.
const prs = await tools.github.listPullRequests({ state: "open" });
const logins = [...new Set(prs.map(({ author }) => author.login))];
const histories = await Promise.all(logins.map((author) => tools.github.listCommits({ author })));
Object.fromEntries(logins.map((login, place) => [login, histories[place].length]));
