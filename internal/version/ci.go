package version

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/viaduct-build/viaduct/internal/sys/process"
)

// Run is what a CI run was started for. At most one of Tag, Branch and PullRequest is set.
type Run struct {
	Tag         string
	Branch      string
	PullRequest bool // or a merge queue, whose commits may never be merged either

	vouched bool // the CI's commit is the one that is checked out
}

// ciVariables is the environment of a CI job.
type ciVariables []string

func (v ciVariables) first(names ...string) string {
	for _, name := range names {
		if value := process.Getenv(v, name); value != "" {
			return value
		}
	}
	return ""
}

// ReadRun reads the variables of GitHub Actions, GitLab, Buildkite and CircleCI. On other CI systems it detects only
// pull requests. commit is the commit that is checked out, or "" outside git.
func ReadRun(environ []string, commit string) Run {
	v := ciVariables(environ)
	if v.isPullRequest() {
		return Run{PullRequest: true}
	}
	// A job may check out another commit than the one that started it.
	started := v.first("GITHUB_SHA", "CI_COMMIT_SHA", "BUILDKITE_COMMIT", "CIRCLE_SHA1")
	if len(started) == len(commit) && started != commit {
		return Run{}
	}
	tag := cmp.Or(below("refs/tags/", v.first("GITHUB_REF")), v.first("CI_COMMIT_TAG", "BUILDKITE_TAG", "CIRCLE_TAG"))
	if tag != "" {
		return Run{Tag: tag, vouched: started == commit}
	}
	return Run{Branch: v.branch()}
}

func (v ciVariables) branch() string {
	onGitHub := below("refs/heads/", v.first("GITHUB_REF"))
	return cmp.Or(onGitHub, v.first("CI_COMMIT_BRANCH", "BUILDKITE_BRANCH", "CIRCLE_BRANCH"))
}

// Each of these is empty or "false", except in a run for a pull request or a merge queue.
var pullRequestVariables = []string{
	"GITHUB_HEAD_REF",
	"CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID", // GitLab, with its merge trains
	"BUILDKITE_PULL_REQUEST", "BUILDKITE_MERGE_QUEUE_BASE_BRANCH",
	"CIRCLE_PR_NUMBER",
	"PULL_NUMBER",                      // Prow
	"CHANGE_ID",                        // Jenkins
	"SYSTEM_PULLREQUEST_PULLREQUESTID", // Azure Pipelines
	"BITBUCKET_PR_ID",
	"DRONE_PULL_REQUEST",
	"CI_COMMIT_PULL_REQUEST", // Woodpecker
	"TRAVIS_PULL_REQUEST",
}

// In a run for a pull request or a merge queue, one of these variables starts with the given prefix.
var pullRequestValues = []struct{ variable, prefix string }{
	{variable: "GITHUB_REF", prefix: "refs/pull/"},
	{variable: "GITHUB_EVENT_NAME", prefix: "pull_request"}, // pull_request_target has the base's ref
	{variable: "GITHUB_EVENT_NAME", prefix: "merge_group"},
	{variable: "CI_PIPELINE_SOURCE", prefix: "merge_request_event"},
	{variable: "JOB_TYPE", prefix: "presubmit"}, // Prow
	{variable: "CODEBUILD_WEBHOOK_TRIGGER", prefix: "pr/"},
}

func (v ciVariables) isPullRequest() bool {
	for _, name := range pullRequestVariables {
		if value := v.first(name); value != "" && value != "false" {
			return true
		}
	}
	for _, sign := range pullRequestValues {
		if strings.HasPrefix(v.first(sign.variable), sign.prefix) {
			return true
		}
	}
	// Other CI systems see a merge queue only as a push to a branch of its own.
	queues := []string{"gh-readonly-queue/", "mergify/merge-queue/"}
	isQueue := slices.ContainsFunc(queues, func(prefix string) bool { return strings.HasPrefix(v.branch(), prefix) })
	isProwBatch := v.first("PROW_JOB_ID") != "" && v.first("JOB_TYPE") == "batch"
	return isQueue || isProwBatch
}

// defaultBranch returns the default branch that the CI names, or "". GitHub gives it only in the event's JSON file.
func (v ciVariables) defaultBranch() string {
	var event struct {
		Repository struct {
			DefaultBranch string `json:"default_branch"`
		}
	}
	content, _ := os.ReadFile(v.first("GITHUB_EVENT_PATH")) // without the file, git is asked
	_ = json.Unmarshal(content, &event)
	return cmp.Or(event.Repository.DefaultBranch, v.first("CI_DEFAULT_BRANCH", "BUILDKITE_PIPELINE_DEFAULT_BRANCH"))
}

// below returns what follows a prefix, or "" if text lacks it.
func below(prefix, text string) string {
	if rest, ok := strings.CutPrefix(text, prefix); ok {
		return rest
	}
	return ""
}
