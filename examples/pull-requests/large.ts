// The titles of the open pull requests that change more than 500 lines.
const prs = await tools.github.listPullRequests({ state: "open" });
const large = prs.filter(({ additions, deletions }) => additions + deletions > 500);
large.map(({ title }) => title);
